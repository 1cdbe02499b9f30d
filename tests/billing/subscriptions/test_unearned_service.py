"""Postponement makes up for our delays. Nothing that a customer does earns it."""

from datetime import timedelta

from billing.sandbox import controls
from config.core import clock
from config.jobs import inline
from tests.billing.shop import FUNDS, at
from tests.factories import PlanFactory


def change(shop, plan):
    return shop.post(f"subscriptions/{shop.subscription().id}/change_plan", plan=plan)


def test_paying_a_short_period_late_earns_no_postponement(shop):
    PlanFactory(code="weekly", weekly=True)
    shop.adopt(plan="weekly", end=at("01-17 14:00"))
    controls.decline("c1", FUNDS, times=None)
    shop.until("01-20 10:00")
    controls.clear_faults()
    shop.pay_by_link()
    assert shop.subscription().paid_through == at("01-24 14:00")
    assert shop.notices()[-1] == "renewal_due"

    shop.pay_by_link()
    shop.until("01-31 15:00")
    assert (shop.net(), shop.tier()) == (15000, "active")


def test_a_detour_through_a_free_plan_earns_no_postponement(shop):
    PlanFactory(code="free", amount=0, group="default")
    shop.adopt()
    change(shop, "free")
    shop.until("02-09 12:00")
    change(shop, "pro")
    inline.run_due()
    assert shop.subscription().paid_through == at("02-10 14:00")
    assert (shop.bill().amount, shop.bill().status) == (5000, "action_required")


def test_an_open_link_for_an_upgrade_does_not_hold_up_the_renewal(shop):
    PlanFactory(code="max", amount=8100)
    shop.adopt()
    shop.until("02-03 06:55")
    shop.post(f"bills/{change(shop, 'max')['bill']}/pay")
    shop.until("02-03 07:01")
    assert (shop.bill().kind, shop.bill().noticed_at) == ("period", at("02-03 07:00"))


def test_an_upgrade_paid_after_its_period_is_returned_and_buys_nothing_of_the_next(shop):
    PlanFactory(code="max", amount=8100, allowances={"tokens": 4100})
    shop.adopt()
    shop.until("02-10 13:58")
    url = shop.post(f"bills/{change(shop, 'max')['bill']}/pay")["url"]
    shop.until(clock.now() + timedelta(minutes=4))
    controls.pay_link(url)
    shop.wait(hours=1)
    assert shop.subscription().plan.code == "pro"
    assert shop.tokens() == 1000
    assert shop.net() == 5000


def test_a_detour_through_a_free_plan_earns_no_second_introductory_price(shop):
    PlanFactory(code="free", amount=0, group="default", interval="day")
    PlanFactory(code="daily", intro_amount=100, interval="day")
    subscription = shop.start(plan="daily")
    shop.pay_by_link()
    change(shop, "free")
    shop.until("01-11 15:00")
    shop.post(f"subscriptions/{subscription}/cancel", at_period_end=False)
    shop.start(plan="daily")
    assert shop.bill().amount == 5000
