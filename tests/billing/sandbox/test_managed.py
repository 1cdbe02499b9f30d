import json

import pytest

from billing.sandbox import controls
from tests.billing.sandbox.merchant import call

pytestmark = pytest.mark.usefixtures("now")


def price(amount=5000, count=1):
    product = call("trade.product.create", name="Pro")["product_id"]
    recurring = {"interval": "MONTH", "interval_count": count}
    return call("trade.price.create", product_id=product, unit_amount=amount, recurring=recurring)


def create(price_id=None, **more):
    payer = call(
        "trade.customer.create", name="c1", email="c1@example.com", merchant_request_no="1"
    )
    items = [{"price_id": price_id or price()["price_id"]}]
    return call("trade.subscription.create", customer_id=payer["customer_id"], items=items, **more)


def subscribe(**more):
    created = create(**more)
    controls.pay_link(created["alipay_schema"])
    return created["subscription_id"]


def read(number):
    return call("trade.subscription.query", subscription_id=number)["subscriptions"][0]


def modify(number, kind, **more):
    return call("trade.subscription.modify", subscription_id=number, modify_type=kind, **more)


def change_price(number, kind, amount, **more):
    item = {"item_id": read(number)["items"][0]["item_id"], "price_id": price(amount)["price_id"]}
    return modify(number, kind, items=[item], **more)


def messages_sent():
    return [json.loads(message.content["biz_content"]) for message in controls.notifications()]


def changes():
    return [message["change_type"] for message in messages_sent() if "change_type" in message]


def test_the_gateway_renews_by_itself(wait):
    number = subscribe()
    wait(days=30)
    assert changes() == ["active", "period_extend"]
    assert messages_sent()[1]["pay_amount"] == "5000"
    assert read(number)["current_period_end"] == "2027-03-10 14:00:00"
    rows = call("trade.subscription.payment.query", subscription_id=number)["payment_details"]
    assert [(row["pay_type"], row["total_amount"]) for row in rows] == [
        ("subscription_cycle", "50.00")
    ]


def test_creation_is_refused_only_beside_a_live_twin(wait):
    price_id = price()["price_id"]
    first, second = create(price_id), create(price_id)
    controls.pay_link(first["alipay_schema"])
    assert create(price_id)["sub_code"] == "INVALID_PARAMETER"
    wait(hours=1)
    assert read(second["subscription_id"])["subscription_status"] == "INCOMPLETE_EXPIRED"


def test_prices_keep_to_the_default_limits():
    assert price(50001)["sub_code"] == price(count=12)["sub_code"] == "INVALID_PARAMETER"


def test_a_trial_is_free_until_it_converts(wait):
    subscribe(trial_period_days=7)
    assert controls.money().payments == 0
    wait(days=7)
    assert (changes(), controls.money().paid) == (["trialing", "active"], 5000)


@pytest.mark.parametrize(("pays", "last"), [(True, "period_extend"), (False, "cancel")])
def test_grace_ends_in_payment_or_cancellation(wait, pays, last):
    subscribe(grace_period_days=2)
    controls.decline("c1", times=None)
    wait(days=31)
    if pays:
        controls.pay_overdue("c1")
    wait(days=2)
    assert changes() == ["active", "past_due", last]


def test_an_upgrade_is_prorated_and_waits_for_the_customer(wait, client):
    number = subscribe()
    wait(days=15, hours=12)
    offer = change_price(number, "UPGRADE", 9000, preserve_billing_cycle=True)
    assert (offer["pay_amount"], changes()) == (2000, ["active"])
    client.post(offer["alipay_schema"], {"action": "confirm"})
    assert (changes()[-1], controls.money().paid) == ("item_update", 7000)


def test_a_downgrade_is_announced_with_the_next_periods_dates(wait):
    number = subscribe()
    controls.pay_link(change_price(number, "DOWNGRADE", 3000)["alipay_schema"])
    assert (
        json.loads(messages_sent()[-1]["subscription"])["current_period_start"]
        == "2027-02-10 14:00:00"
    )
    assert "trade_no" not in messages_sent()[-1]
    wait(days=31)
    assert controls.money().paid == 8000


def test_a_cancellation_can_be_reverted(wait):
    number = subscribe()
    controls.unsign_managed("c1")
    controls.pay_link(modify(number, "REVERT_CANCEL")["alipay_schema"])
    modify(number, "CANCEL", cancel_at_period_end=True)
    wait(days=31)
    assert changes()[2:] == ["item_cancel_revert", "cancel_at_period_end", "cancel"]
    assert controls.money().payments == 1


@pytest.mark.parametrize(("stated", "refunded"), [({}, 2500), ({"refund_amount": 0}, 0)])
def test_cancelling_at_once_refunds_the_unused_time_unless_told_otherwise(wait, stated, refunded):
    number = subscribe()
    wait(days=15, hours=12)
    modify(number, "CANCEL", cancel_at_period_end=False, **stated)
    wait(seconds=10)
    assert controls.money().refunded == refunded


def test_a_refund_is_made_later_and_once(wait):
    fields = {"subscription_id": subscribe(), "refund_amount": 1000, "out_request_no": "R1"}
    fields["trade_no"] = controls.payments().get().trade_no
    first, again = (call("trade.subscription.refund", **fields) for _ in "12")
    assert first == again
    assert first["refund_status"] == "PENDING"
    wait(seconds=10)
    batch = call("trade.commercial.batchrefund.query", request_no=first["refund_order_id"])
    assert (batch["status"], batch["actual_refund_amount"]) == ("SUCCESS", "10.00")
    controls.refund_as_penalty(controls.payments().get().order_no)
    wait(seconds=10)
    assert (messages_sent()[-1]["refund_scene"], controls.money().net) == ("AUTO_PENALTY", 0)
