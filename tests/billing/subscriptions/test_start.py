import pytest

from billing.sandbox import controls
from config.jobs import inline
from tests.billing.shop import FUNDS, at
from tests.factories import CustomerFactory, PlanFactory


def start(shop, plan="pro", expect=(200, 201)):
    CustomerFactory(id="c1")
    return shop.post("subscriptions", expect, customer="c1", plan=plan)


def sign(shop):
    controls.sign_link(shop.post(f"subscriptions/{shop.subscription().id}/sign")["url"])
    inline.run_due()


def test_a_second_start_gets_the_pending_checkout_and_later_a_refusal(shop):
    first = start(shop, expect=201)
    assert start(shop, expect=200) == first
    assert "/portal/" in first["checkout_url"]

    shop.pay_by_link()
    shop.until("02-11 00:00")
    error = start(shop, expect=409)["error"]
    assert (error["code"], error["bill"]) == ("already_subscribed", shop.bill().id)


def test_choosing_another_plan_gives_up_an_untouched_checkout(shop):
    PlanFactory(code="team", amount=9000)
    first, second = start(shop), start(shop, "team")
    assert shop.get(f"subscriptions/{first['id']}")["status"] == "canceled"
    assert (second["plan"], [bill.status for bill in shop.bills()]) == ("team", ["closed", "init"])


def test_plans_in_different_groups_run_side_by_side(shop):
    PlanFactory(code="images", group="images")
    shop.adopt()
    shop.adopt(plan="images")
    shop.until("02-11 00:00")
    assert (shop.net(), shop.tokens()) == (10000, 2000)


def test_an_agreement_serves_one_subscription(shop):
    shop.adopt()
    CustomerFactory(id="c2")
    error = shop.post(
        "subscriptions",
        409,
        customer="c2",
        plan="pro",
        current_period_start="2027-01-01T00:00:00Z",
        current_period_end="2027-02-01T00:00:00Z",
        agreement={"channel": "alipay", "agreement_no": shop.agreement_no()},
    )["error"]
    assert error["code"] == "agreement_in_use"


def test_paid_but_not_signed_is_active_and_renews_once_signed(shop):
    start(shop)
    controls.pay_link(shop.pay(sign=True)["url"], sign=False)
    shop.wait(days=2)
    subscription = shop.get(f"subscriptions/{shop.subscription().id}")
    assert (subscription["status"], subscription["renews_automatically"]) == ("active", False)

    sign(shop)
    shop.until("02-11 00:00")
    assert shop.net() == 10000


def test_signed_but_not_paid_grants_nothing_and_is_unsigned_when_it_lapses(shop):
    start(shop)
    controls.sign_link(shop.pay(sign=True)["url"])
    shop.wait(hours=1)
    agreement = shop.subscription().agreements.get()
    assert (agreement.status, shop.tier()) == ("active", "none")

    shop.wait(days=1)
    assert shop.subscription().status == "canceled"
    assert shop.bill().status == "closed"
    assert shop.net() == 0
    assert controls.agreement(agreement.agreement_no).status != "NORMAL"


def test_a_signature_whose_notification_is_lost_is_found(shop):
    controls.behave(notifies=False)
    start(shop)
    shop.pay_by_link(sign=True)
    shop.until("02-11 00:00")
    assert shop.net() == 10000


def test_a_checkout_paid_hours_later_starts_then(shop):
    start(shop)
    shop.until("01-11 09:00")
    shop.pay_by_link(sign=True)
    assert shop.subscription().current_period_end == at("02-11 09:00")
    shop.until("02-12 00:00")
    assert (shop.net(), shop.cases()) == (10000, [])


@pytest.mark.parametrize("days", [3, 14])
def test_a_trial_starts_on_signing_and_is_charged_before_it_ends(shop, days):
    PlanFactory(code="trial", trial_days=days, intro_amount=100)
    start(shop, "trial")
    assert (shop.bills(), shop.tier()) == ([], "none")
    sign(shop)
    assert (shop.subscription().status, shop.tokens()) == ("trialing", 1000)

    shop.wait(days=days)
    assert (shop.subscription().status, shop.net()) == ("active", 100)
    shop.wait(days=31)
    assert shop.net() == 5100


def test_a_customer_gets_one_trial_and_one_introductory_price(shop):
    PlanFactory(code="trial", trial_days=14, intro_amount=100)
    id = start(shop, "trial")["id"]
    sign(shop)
    shop.post(f"subscriptions/{id}/cancel", at_period_end=False)
    assert (start(shop, "trial")["trial_ends_at"], shop.bill().amount) == (None, 5000)


def test_signing_again_inside_the_window_resumes_the_charge(shop):
    shop.adopt()
    shop.until("02-05 00:00")
    controls.unsign(shop.agreement_no())
    shop.until("02-09 09:00")
    assert (shop.attempts(), shop.notices()[-1]) == ([], "agreement_needed")
    sign(shop)
    assert shop.bill().status == "success"


def test_signing_too_late_for_this_period_renews_the_next(shop):
    controls.decline("c1", FUNDS, times=3)
    shop.adopt()
    shop.until("02-11 09:00")
    sign(shop)
    assert (shop.net(), shop.cases()) == (0, [])
    assert controls.agreement(shop.agreement_no()).status != "NORMAL"

    shop.pay_by_link()
    shop.until("03-11 00:00")
    assert (shop.net(), shop.cases()) == (10000, [])


def test_an_agreement_that_expired_unannounced_is_noticed_before_the_bill(shop):
    shop.adopt()
    controls.expire_agreement(shop.agreement_no())
    shop.until("02-09 00:00")
    assert (shop.attempts(), shop.notices()) == ([], ["renewal_due"])
