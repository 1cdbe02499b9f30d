"""Today's code finishes what the release began, and runs on through the next renewals.

Money is judged by the simulated gateway's own records.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest
from dateutil.relativedelta import relativedelta
from standardwebhooks import Webhook

from tests.notifications.servers import Reply
from tests.upgrade.console import Console
from tests.upgrade.fill import (
    LARGE_REFUND,
    PACK_BUYERS,
    PACK_TOKENS,
    PREMIUM_PRICE,
    PREMIUM_TOKENS,
    PRICE,
    REFILLS,
    REFUND,
    REFUNDED,
    TOKENS,
    UNKNOWN,
)

pytestmark = pytest.mark.usefixtures("run")

TWO_PERIODS = [PRICE, PRICE]
# Each payment since the customer was added, in fen.
PAYMENTS = {
    "paid-ahead": TWO_PERIODS,
    "unknown-paid": TWO_PERIODS,
    "unknown-unpaid": TWO_PERIODS,
    "no-funds": TWO_PERIODS,
    "downgrading": TWO_PERIODS,
    "paused": TWO_PERIODS,
    "holding": TWO_PERIODS,
    "awaiting-approval": TWO_PERIODS,
    "refill-day": TWO_PERIODS,
    "refill-week": TWO_PERIODS,
    **dict.fromkeys(REFUNDED, TWO_PERIODS),
    "leaving": [PRICE],
    "on-trial": [PRICE],
    "paying-by-link": [PRICE],
    "refill-month": [],
    "imported": [],
}


@dataclass
class Run:
    """What was seen on the way."""

    start: datetime
    end: datetime
    webhooks: list = field(default_factory=list)
    # Two hours in, before the next day's reconciliation could put anything right.
    attempts: dict = field(default_factory=dict)
    refunds: list = field(default_factory=list)
    # The tokens that a customer had left, by the moment's name and the customer.
    tokens: dict = field(default_factory=dict)


@pytest.fixture(scope="module")
def run(api, kept, upgraded):
    """Lets everyone carry on, then runs until a day into the second new period."""
    run = Run(api.now(), kept.period_end + relativedelta(months=1, days=1))
    backend = upgraded.peers.backend
    backend.answer, backend.requests = Reply(), run.webhooks
    end_outages(api)
    pay_what_was_offered(api, kept)
    api.post(f"pauses/{api.latest('pauses')['id']}/lift", reason="Settled")
    with Console(api.client.base_url, kept.sessions["finance"]) as finance:
        (approval,) = upgraded.database.rows("billing_refundapproval")
        finance.act(f"/admin/billing/refundapproval/{approval['id']}/change/", "Approve the refund")

    def note_tokens(name, moment):
        api.run_until(moment)
        run.tokens[name] = {each: api.tokens(f"refill-{each}")["available"] for each in REFILLS}

    note_tokens("at once", run.start + timedelta(minutes=1))
    api.run_for(hours=2)
    for customer in UNKNOWN:
        bill = api.latest("bills", customer=customer)
        run.attempts[customer] = [each["status"] for each in api.all("attempts", bill=bill["id"])]
    run.refunds = api.all("refunds")
    note_tokens("next day", run.start + timedelta(days=1))
    note_tokens("next period", kept.period_end + timedelta(hours=1))
    event = {"key": "again", "customer": "refill-week", "resource": "chat-lite"}
    api.post("usage", events=[{**event, "quantity": TOKENS}])
    note_tokens("six days on", kept.period_end + timedelta(days=6))
    note_tokens("a week on", kept.period_end + timedelta(days=7, hours=1))
    api.run_until(run.end)
    return run


def end_outages(api):
    for fault in api.all("test/faults"):
        if fault["kind"] == "unreachable":
            assert api.send("DELETE", f"test/faults/{fault['id']}").is_success


def pay_what_was_offered(api, kept):
    api.post("test/cashier", url=kept.pay_link)
    difference = api.latest("bills", customer="upgraded", status="action_required")
    api.post("test/cashier", url=api.post(f"bills/{difference['id']}/pay")["url"])


def payments(api, customer, after=None):
    """The amounts that the gateway took, oldest first."""
    return [
        payment["amount"]
        for payment in reversed(api.gateway_money(customer)["latest"])
        if after is None or datetime.fromisoformat(payment["paid_at"]) > after
    ]


def paid_through(subscription):
    return datetime.fromisoformat(subscription["paid_through"])


def test_each_period_is_charged_once(api):
    assert {customer: payments(api, customer) for customer in PAYMENTS} == PAYMENTS


def test_each_period_that_was_charged_is_served(api, kept):
    for customer in (name for name, amounts in PAYMENTS.items() if amounts == TWO_PERIODS):
        subscription = api.latest("subscriptions", customer=customer)
        assert subscription["status"] == "active", customer
        assert paid_through(subscription) == kept.period_end + relativedelta(months=2), customer
        assert api.tokens(customer)["available"] == TOKENS, customer


def test_the_demos_subscribers_are_charged_once_for_each_period(api, released, run):
    failing = {fault["customer"] for fault in released.replies["test/faults"]}
    in_good_standing = [
        subscription
        for subscription in released.replies["subscriptions"]
        if subscription["customer"].startswith("user-")
        and subscription["customer"] not in failing
        and subscription["status"] == "active"
        and subscription["channel"] == "alipay"
        and subscription["amount"]
        and subscription["renews_automatically"]
    ]
    assert len(in_good_standing) > 250
    for before in in_good_standing:
        customer, after = before["customer"], api.get(f"subscriptions/{before['id']}")
        months = round((paid_through(after) - paid_through(before)).days / 30)
        assert paid_through(after) > run.end, customer
        assert payments(api, customer, run.start) == [before["amount"]] * months, customer


def test_an_upgrade_is_kept_and_renews_at_its_price(api, run):
    assert payments(api, "upgraded", run.start - timedelta(seconds=1)) == [
        PREMIUM_PRICE - PRICE,
        PREMIUM_PRICE,
    ]
    assert api.tokens("upgraded")["available"] == PREMIUM_TOKENS


def test_the_gateway_and_the_books_agree_and_nobody_paid_twice(api):
    gateway = api.get("test/money")
    received = [each for each in api.all("attempts") if each["trade_no"] and each["paid_at"]]
    assert gateway["double_charges"] == 0
    assert gateway["payments"] == len(received)
    assert gateway["paid"] == sum(attempt["amount"] for attempt in received)


def test_unknown_attempts_are_resolved(api, run):
    assert run.attempts == {
        "unknown-paid": ["succeeded"],
        "unknown-unpaid": ["succeeded", "failed"],
    }
    for customer in UNKNOWN:
        assert api.all("cases", customer=customer, status="open") == []


def test_each_refund_is_made_once(api, run):
    expected = {
        **dict.fromkeys(REFUNDED, REFUND),
        "awaiting-approval": LARGE_REFUND,
        "leaving": PRICE,
    }
    assert {each: api.gateway_money(each)["refunded"] for each in expected} == expected
    assert {refund["status"] for refund in run.refunds} == {"succeeded"}
    assert api.latest("tax_invoices", customer="refund-lost")["amount_to_reverse"] == REFUND


def test_what_was_paid_for_is_granted_once(api):
    for customer in PACK_BUYERS:
        assert [grant["quantity"] for grant in api.all("grants", customer=customer)] == [
            PACK_TOKENS
        ]


def test_refills_arrive_on_their_days(run):
    assert run.tokens["at once"] == {"day": 0, "week": 0, "month": 0}
    assert run.tokens["next day"]["day"] == TOKENS
    assert run.tokens["next day"]["month"] == 0
    assert run.tokens["next period"] == {"day": TOKENS, "week": TOKENS, "month": TOKENS}
    assert run.tokens["six days on"]["week"] == 0
    assert run.tokens["a week on"]["week"] == TOKENS


def test_holds_that_nobody_ends_expire(api, kept):
    assert {api.get(f"reservations/{hold}")["status"] for hold in kept.holds.values()} == {
        "expired"
    }


def test_waiting_webhooks_are_sent_under_the_same_secret(api, released, kept, run):
    waiting = [
        each for each in released.replies["webhook_deliveries"] if each["status"] == "pending"
    ]
    webhook = Webhook(kept.webhook_secret)
    received = {webhook.verify(request.body, request.headers)["id"] for request in run.webhooks}
    assert waiting
    assert {delivery["event"] for delivery in waiting} <= received


def test_events_go_on_from_their_last_number(api, released):
    last = released.replies["events"][0]["sequence"]
    following = api.get("events", after_sequence=last, limit=100)["data"]
    assert [event["sequence"] for event in following] == list(range(last + 1, last + 101))


def test_the_promises_hold(upgraded):
    assert "All promises hold" in upgraded.run("verify")
