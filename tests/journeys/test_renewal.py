from billing.sandbox import controls
from tests.billing.shop import FUNDS, at


def test_a_subscription_renews_by_itself_month_after_month(shop):
    shop.adopt()
    shop.until("02-03 06:59")
    assert shop.bills() == []

    shop.until("02-03 07:00")
    assert shop.bill().status == "init"
    assert shop.notices() == ["renewal_upcoming"]

    shop.until("02-08 12:00")
    subscription = shop.subscription()
    assert shop.bill().status == "success"
    assert subscription.paid_through == at("03-10 14:00")
    assert subscription.current_period_end == at("02-10 14:00")

    shop.until("04-11 00:00")
    assert [bill.status for bill in shop.bills()] == ["success"] * 3
    assert shop.subscription().current_period_start == at("04-10 14:00")
    assert shop.net() == 15000
    assert shop.tier() == "active"
    assert shop.tokens() == 1000
    assert shop.cases() == []


def test_a_customer_recovers_by_link_and_the_next_month_renews_by_itself(shop):
    shop.adopt()
    controls.decline("c1", FUNDS, times=3)
    shop.until("02-10 15:00")
    assert (shop.bill().status, shop.tier()) == ("action_required", "grace")

    shop.pay_by_link()
    assert (shop.bill().status, shop.tier()) == ("success", "active")
    assert shop.attempts()[-1].original == shop.attempts()[-2]
    assert "payment_recovered" in shop.notices()

    shop.until("03-11 00:00")
    assert [attempt.trigger for attempt in shop.attempts()[-2:]] == ["make_up", "scheduled"]
    assert (shop.net(), shop.cases()) == (10000, [])


def test_checkout_pays_and_signs_and_then_renews(shop):
    shop.start()
    assert (shop.subscription().status, shop.tier()) == ("pending", "none")

    shop.pay_by_link(sign=True)
    assert (shop.subscription().status, shop.tokens()) == ("active", 1000)

    shop.until("02-11 00:00")
    assert shop.net() == 10000
