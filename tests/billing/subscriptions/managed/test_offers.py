import pytest

from billing.models import ChannelMessage, ManagedPrice, Mandate
from billing.sandbox import controls
from billing.sandbox.models import Subscription as Theirs
from tests.factories import CustomerFactory

CREATE = "alipay.trade.subscription.create"


@pytest.mark.parametrize("fault", ["lose_request", "lose_reply"])
def test_a_creation_that_timed_out_is_looked_for_and_the_customer_pays_once(shop, seller, fault):
    shop.start(plan="plus")
    controls.inject("c1", fault, method=CREATE)
    assert seller.post_action("sign", 503)["error"]["code"] == "channel_unavailable"

    seller.confirm(seller.checkout_link())
    shop.wait(hours=2)
    known = Mandate.objects.exclude(channel_no="")
    assert {each.channel_no for each in known} == {each.id for each in Theirs.objects.all()}
    assert Mandate.objects.exclude(next_action_at=None).get().serves
    assert shop.tier() == "active"
    assert shop.net() == 5000
    assert shop.cases() == []


PLAN = {
    "code": "bad",
    "name": "Bad",
    "amount": 5000,
    "currency": "CNY",
    "interval": "month",
    "channel": "alipay_managed",
}


def test_an_expired_link_is_replaced_and_a_paid_one_is_not(shop, seller):
    controls.behave(notifies=False)
    shop.start(plan="plus")
    first = seller.checkout_link()
    shop.wait(minutes=31)
    second = seller.checkout_link()
    assert second != first

    controls.pay_link(second)
    assert seller.post_action("sign", 409)["error"]["code"] == "cannot_sign"
    assert (shop.tier(), shop.net()) == ("active", 5000)


def test_the_catalogue_follows_the_plans_price(shop, seller):
    seller.subscribe()
    assert shop.api.patch("/api/v1/plans/plus", {"amount": 6000}).status_code == 200
    for customer in ("c2", "c3"):
        CustomerFactory(id=customer, recipient__phone="13800000000")
        seller.confirm(shop.post(f"subscriptions/{shop.start(customer, 'plus')}/sign")["url"])
    assert [shop.net(each) for each in ("c1", "c2", "c3")] == [5000, 6000, 6000]
    prices = ManagedPrice.objects.all()
    assert (len(prices), len({price.product_no for price in prices})) == (2, 1)
    assert not ChannelMessage.objects.filter(request__regex="example|13800000000").exists()


def test_an_introductory_price_pays_for_a_whole_first_period(shop, seller):
    seller.plan("intro", intro_amount=2000)
    seller.subscribe("intro")
    assert shop.net() == 2000
    assert shop.tokens() == 1000
    assert shop.subscription().renewal_amount == 5000


def test_what_the_channel_would_refuse_is_refused_at_once(shop, seller):
    CustomerFactory(id="c2")
    assert (
        shop.post("subscriptions", 400, customer="c2", plan="plus")["error"]["param"] == "customer"
    )
    for bad in ({"amount": 99}, {"trial_days": 2}, {"intro_amount": 1666}, {"interval": "year"}):
        assert shop.post("plans", 400, **PLAN | bad)["error"]["param"] in bad


def test_a_plan_changes_only_once_the_customer_confirms(shop, seller):
    seller.subscribe()
    link = seller.post_action("change_plan", plan="max")["url"]
    assert seller.post_action("change_plan", plan="max")["url"] == link
    shop.wait(hours=1)
    assert (shop.subscription().renewal_plan.code, len(shop.bills())) == ("plus", 1)


def test_no_second_way_to_pay_is_offered_while_the_channel_collects(shop, seller):
    seller.subscribe()
    controls.decline("c1", times=None)
    seller.skip_to("02-10 15:00")
    assert (shop.tier(), [bill.status for bill in shop.bills()]) == ("grace", ["success"])
    seller.post_action("sign", 409)
    seller.post_action("change_plan", 409, plan="max")
    refusal = shop.post("subscriptions", 409, customer="c1", plan="plus")["error"]
    assert (refusal["code"], refusal["bill"]) == ("already_subscribed", None)

    seller.skip_to("02-13 14:00")
    assert (shop.subscription().status, shop.tier()) == ("canceled", "terminated")
    seller.subscribe()
    assert shop.tier() == "active"
    assert shop.net() == 10000
    assert shop.cases() == []
