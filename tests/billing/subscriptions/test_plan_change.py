import pytest

from billing.sandbox import controls
from config.jobs import inline
from tests.billing.shop import FUNDS, at
from tests.factories import PlanFactory


@pytest.fixture
def shop(shop):
    PlanFactory(code="max", amount=8100, allowances={"tokens": 4100})
    PlanFactory(code="lite", amount=2000, allowances={"tokens": 200})
    shop.adopt()
    return shop


def change(shop, plan, expect=200):
    return shop.post(f"subscriptions/{shop.subscription().id}/change_plan", expect, plan=plan)


def pay(shop, bill_id):
    controls.pay_link(shop.post(f"bills/{bill_id}/pay")["url"])
    inline.run_due()


def test_an_upgrade_prorates_price_and_quota_alike_and_applies_once_paid(shop):
    shop.until("01-31 14:00")
    changed = change(shop, "max")
    assert change(shop, "max") == changed
    assert changed["plan"] == "pro"
    assert shop.bill().amount == 1000
    assert shop.tokens() == 1000

    pay(shop, changed["bill"])
    assert (shop.subscription().plan.code, shop.tokens()) == ("max", 2000)
    shop.until("02-11 00:00")
    assert (shop.bill().amount, shop.bill().plan.code) == (8100, "max")


def test_an_upgrade_on_the_last_day_buys_one_days_quota(shop):
    controls.unsign(shop.agreement_no())
    shop.until("02-09 14:00")
    old = shop.bill()
    pay(shop, change(shop, "max")["bill"])
    assert (shop.net(), shop.tokens()) == (100, 1100)
    assert (shop.bill().replaces, shop.bill().amount) == (old, 8100)


def test_an_unpaid_upgrade_lapses_and_changes_nothing(shop):
    change(shop, "max")
    shop.until("02-11 00:00")
    assert [(bill.status, bill.amount) for bill in shop.bills()] == [
        ("closed", 3100),
        ("success", 5000),
    ]


@pytest.mark.parametrize(("pays", "plan", "tokens"), [(True, "max", 4100), (False, "pro", 1000)])
def test_one_upgrade_bill_covers_a_paid_next_period_too(shop, pays, plan, tokens):
    shop.until("02-09 14:00")
    bill = change(shop, "max")["bill"]
    assert shop.bill().amount == 100 + 3100
    assert shop.bill().period == (at("02-09 14:00"), at("03-10 14:00"))
    if pays:
        pay(shop, bill)
    shop.until("02-11 00:00")
    assert shop.bill().id == bill
    assert (shop.subscription().plan.code, shop.tokens()) == (plan, tokens)
    assert shop.subscription().renewal_plan.code == plan


def test_a_downgrade_replaces_the_unpaid_bill_and_waits_for_the_period_end(shop):
    shop.until("02-07 00:00")
    charge_at = shop.bill().next_retry_at
    assert change(shop, "lite")["bill"] is None
    assert (shop.bill().amount, shop.bill().next_retry_at) == (2000, charge_at)

    shop.until("02-10 13:59")
    assert shop.subscription().plan.code == "pro"
    assert shop.tokens() == 1000
    assert shop.net() == 2000
    assert shop.notices().count("renewal_upcoming") == 2
    shop.until("02-10 14:00")
    assert (shop.subscription().plan.code, shop.tokens()) == ("lite", 200)


def test_a_downgrade_refunds_the_difference_on_a_paid_next_period(shop):
    shop.until("02-09 14:00")
    change(shop, "lite")
    shop.until("02-11 00:00")
    assert shop.subscription().plan.code == "lite"
    assert shop.tokens() == 200
    assert shop.net() == 2000
    shop.until("03-11 00:00")
    assert (shop.net(), shop.cases()) == (4000, [])


def test_no_change_while_overdue_or_while_a_charge_is_unresolved(shop):
    controls.inject("c1", "lose_request")
    controls.decline("c1", FUNDS, times=None)
    shop.until_first_charge()
    inline.run_due()
    assert change(shop, "max", 409)["error"]["code"] == "payment_unresolved"
    shop.until("02-11 00:00")
    assert change(shop, "max", 409)["error"]["bill"] == shop.bill().id


def test_a_change_of_interval_starts_at_the_renewal_and_is_paid_by_link(shop):
    PlanFactory(code="yearly", amount=50000, interval="year")
    assert change(shop, "yearly")["renews_automatically"] is False
    shop.until("02-09 00:00")
    shop.pay_by_link()
    assert (shop.net(), shop.subscription().paid_through.year) == (50000, 2028)


def test_a_price_above_the_ceiling_is_announced_and_needs_a_new_agreement(shop):
    shop.until("02-11 00:00")
    shop.api.patch("/api/v1/plans/pro", {"amount": 6000})
    assert shop.post("plans/pro/apply_price") == {"changed": 1}
    shop.until("03-09 00:00")
    assert shop.notices()[-2:] == ["price_change", "renewal_due"]

    shop.pay_by_link(sign=True)
    shop.until("04-11 00:00")
    assert (shop.net(), shop.cases()) == (17000, [])


def test_a_new_price_leaves_an_issued_bill_alone(shop):
    shop.until("02-05 00:00")
    shop.post(f"subscriptions/{shop.subscription().id}/change_price", amount=4000)
    shop.until("03-11 00:00")
    assert [bill.amount for bill in shop.bills()] == [5000, 4000]


def test_a_downgrade_to_a_free_plan_refunds_the_paid_next_period_and_grants_the_free_one(shop):
    PlanFactory(code="free", amount=0, group="default", allowances={"tokens": 10})
    shop.until("02-09 14:00")
    change(shop, "free")
    shop.until("02-11 00:00")
    assert shop.subscription().plan.code == "free"
    assert shop.tokens() == 10
    assert shop.net() == 0


@pytest.mark.parametrize("price", [4000, 6000])
def test_taking_back_a_downgrade_keeps_a_price_that_was_announced(shop, price):
    shop.post(f"subscriptions/{shop.subscription().id}/change_price", amount=price)
    change(shop, "lite")
    assert change(shop, "pro")["renewal_amount"] == price


def test_refunding_an_upgrade_in_full_goes_back_to_the_earlier_plan(shop):
    shop.until("01-31 14:00")
    upgrade = change(shop, "max")["bill"]
    pay(shop, upgrade)
    shop.post("refunds", bill=upgrade, reason="By mistake.")
    inline.run_due()
    assert (shop.subscription().plan.code, shop.tokens()) == ("pro", 1000)
    shop.until("02-11 00:00")
    assert (shop.net(), shop.tokens()) == (5000, 1000)


def test_refunding_the_difference_on_a_paid_next_period_leaves_it_under_its_own_plan(shop):
    shop.until("02-09 14:00")
    pay(shop, change(shop, "max")["bill"])
    shop.post("refunds", bill=shop.bill().id, reason="By mistake.")
    shop.until("02-11 00:00")
    assert (shop.subscription().plan.code, shop.tokens()) == ("pro", 1000)
