"""Keys, links, holds and sign-ins from before the upgrade still work, and allow no more."""

import pytest

from tests.upgrade.api import Api
from tests.upgrade.console import Console
from tests.upgrade.fill import HELD_TOKENS, ROLES, TOKENS
from tests.upgrade.replies import differences

CALLS = {
    "read": ("GET", "bills"),
    "manage": ("PATCH", "plans/standard", {"name": "Standard"}),
    "gate": (
        "POST",
        "reservations/check",
        {"customer": "paid-ahead", "resource": "chat-lite", "quantity": 1},
    ),
    "purchases": ("GET", "purchases"),
}
PAGES = {
    "bills": "/admin/billing/bill/",
    "audit log": "/admin/billing/history/",
    "staff": "/admin/auth/user/",
}
PAGES_OF_ROLES = {
    "viewer": {"bills"},
    "support": {"bills"},
    "finance": {"bills", "audit log"},
    "administrator": {"bills", "audit log", "staff"},
}


@pytest.mark.parametrize(
    ("key", "statuses"),
    [
        ("all", {"read": 200, "manage": 200, "gate": 200, "purchases": 200}),
        ("billing", {"read": 200, "manage": 200, "gate": 403, "purchases": 200}),
        ("gate", {"read": 403, "manage": 403, "gate": 200, "purchases": 403}),
        ("read", {"read": 200, "manage": 403, "gate": 403, "purchases": 200}),
        ("agent", {"read": 403, "manage": 403, "gate": 403, "purchases": 200}),
        ("revoked", {"read": 401, "manage": 401, "gate": 401, "purchases": 401}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_key_keeps_its_scope(api, kept, key, statuses):
    caller = Api(api.client, kept.keys[key])
    assert {name: caller.send(*call).status_code for name, call in CALLS.items()} == statuses


@pytest.mark.parametrize("source", ["api", "notice", "sms"])
def test_a_portal_link_opens_its_customers_page(api, kept, source):
    with Console(api.client.base_url) as visitor:
        home = visitor.open(kept.portal_links[source])
        bills = visitor.client.get(home.url.join("bills/"))
    assert "Standard" in home.text
    assert api.latest("bills", customer="paid-ahead")["id"] in bills.text


def test_a_repeated_call_gets_its_first_reply_and_does_nothing(api, kept):
    def records():
        lists = ("bills", "grants", "reservations")
        customers = ("created-once", "paid-ahead")
        return {(path, each): api.all(path, customer=each) for path in lists for each in customers}

    before = records()
    for path, (body, first_reply) in kept.idempotent_calls.items():
        reply = api.send("POST", path, body, idempotency_key=path)
        assert list(differences(first_reply, reply.json())) == [], path
    assert records() == before


def test_an_idempotency_key_still_refuses_another_body(api, kept):
    for path in ("grants", "reservations"):
        body, _ = kept.idempotent_calls[path]
        reply = api.send("POST", path, {**body, "quantity": 2}, idempotency_key=path)
        assert reply.json()["error"]["code"] == "idempotency_conflict"


def test_usage_reported_again_is_not_counted_again(api):
    event = {"key": "all of it", "customer": "refill-day", "resource": "chat-lite"}
    reply = api.post("usage", events=[{**event, "quantity": TOKENS}])
    assert [result["status"] for result in reply["data"]] == ["duplicate"]
    assert len(api.all("usage", customer="refill-day")) == 1


def test_holds_can_be_settled_and_released(api, kept):
    gate = Api(api.client, kept.keys["gate"])
    assert gate.tokens("holding")["held"] == 3 * HELD_TOKENS

    assert (
        gate.post(f"reservations/{kept.holds['settle']}/settle", quantity=120)["status"]
        == "settled"
    )
    assert gate.post(f"reservations/{kept.holds['release']}/release")["status"] == "released"

    tokens = gate.tokens("holding")
    assert tokens["used"] == 120
    assert tokens["held"] == HELD_TOKENS
    assert tokens["available"] == TOKENS - 120 - HELD_TOKENS


def pages_open_to(console):
    return {name for name, path in PAGES.items() if console.can_open(path)}


@pytest.mark.parametrize("role", ROLES)
def test_staff_sign_in_with_their_password_and_authenticator(api, kept, role):
    with Console(api.client.base_url) as console:
        second_step = console.enter_password(role)
        assert pages_open_to(console) == set()

        # The present code may be the one that set the authenticator up, and a code works once.
        console.enter_code(second_step, kept.totp_secrets[role], steps_ahead=1)
        assert pages_open_to(console) == PAGES_OF_ROLES[role]


@pytest.mark.parametrize("role", ROLES)
def test_staff_who_were_signed_in_stay_so(api, kept, role):
    with Console(api.client.base_url, kept.sessions[role]) as console:
        assert pages_open_to(console) == PAGES_OF_ROLES[role]
