"""The application-gateway messages about managed subscriptions."""

from billing.channels.alipay.managed.records import read_refund_batch, read_subscription
from billing.channels.alipay.values import Fields
from billing.channels.managed import RefundBatch, SubscriptionChange
from billing.channels.protocol import Notification, PaymentOutcome, Result

# Alipay's guide shows the change message under both names.
CHANGE_TOPICS = ("alipay.trade.subscription.changed", "subscription_status_change")
REFUND_TOPIC = "alipay.trade.commercial.batchrefund.changed"


def read_message(notification: Notification) -> SubscriptionChange | RefundBatch | None:
    """None when the notification is about something else, or cannot be trusted."""
    fields = Fields(notification.fields)
    if notification.topic == REFUND_TOPIC:
        return read_refund_batch(fields)
    if notification.topic not in CHANGE_TOPICS:
        return None
    refund = fields.child("refund")
    return SubscriptionChange(
        change_type=fields.text("change_type"),
        is_upgrade=fields.text("change_type") == "item_update",
        changed_at=fields.time("change_date"),
        subscription=read_subscription(fields.child("subscription")),
        payment=_payment(fields, notification),
        refund_order_id=refund.text("refund_payment_order_id"),
        refund_amount=refund.integer("refund_amount"),
    )


def _payment(fields: Fields, notification: Notification) -> PaymentOutcome | None:
    if not (fields.text("trade_no") and fields.integer("pay_amount")):
        return None
    return PaymentOutcome(
        result=Result.PAID,
        order_no=fields.text("out_trade_no"),
        trade_no=fields.text("trade_no"),
        amount=fields.integer("pay_amount"),
        paid_at=fields.time("change_date"),
        code=fields.text("change_type"),
        exchange=notification.exchange,
    )
