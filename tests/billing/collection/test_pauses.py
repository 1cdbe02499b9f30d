import pytest

from billing.sandbox import controls
from config.jobs import inline
from tests.billing.shop import at
from tests.factories import PlanFactory


def pause(shop, scope="all", target=""):
    return shop.post("pauses", scope=scope, target=target, reason="Looking into it.")["id"]


@pytest.mark.parametrize(
    ("scope", "others_pay"),
    [("all", False), ("channel", False), ("plan", True), ("subscription", True)],
)
def test_a_pause_stops_the_charges_in_its_scope_until_lifted(shop, scope, others_pay):
    PlanFactory(code="team")
    targets = {"all": "", "channel": "alipay", "plan": "pro", "subscription": shop.adopt()}
    shop.adopt("c2", "team")
    id = pause(shop, scope, targets[scope])

    shop.until("02-09 12:00")
    assert (shop.attempts(), bool(shop.net("c2"))) == ([], others_pay)

    shop.post(f"pauses/{id}/lift", reason="All is well.")
    inline.run_due()
    assert (shop.net(), shop.net("c2")) == (5000, 5000)


def test_a_pause_stops_resends_but_not_queries(shop):
    controls.behave(notifies=False)
    controls.inject("c1", "lose_request")
    controls.inject("c2", "lose_reply")
    shop.adopt("c1")
    shop.adopt("c2")
    shop.until("02-08 07:00")
    shop.jump("02-08 12:00")
    inline.run_due()
    pause(shop)

    shop.wait(hours=1)
    assert [(each.sends, each.status) for each in shop.attempts("c1")] == [(1, "failed")]
    assert shop.bill("c2").status == "success"


def test_a_pause_leaves_paying_by_link_open(shop):
    shop.adopt()
    pause(shop)
    shop.until("02-09 12:00")
    shop.pay_by_link()
    assert shop.subscription().paid_through == at("03-10 14:00")


def test_a_pause_must_name_something(shop):
    error = shop.post("pauses", 400, scope="plan", target="nope", reason="x")["error"]
    assert error["param"] == "target"
