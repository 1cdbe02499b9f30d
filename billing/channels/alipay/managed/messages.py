"""The application-gateway messages about managed subscriptions."""

from dataclasses import dataclass
from datetime import datetime

from billing.channels.alipay.managed.records import ManagedSubscription, RefundBatch
from billing.channels.alipay.values import Fields
from billing.channels.protocol import Notification, PaymentOutcome, Result

# Alipay's guide shows the change message under both names.
CHANGE_TOPICS = ("alipay.trade.subscription.changed", "subscription_status_change")
REFUND_TOPIC = "alipay.trade.commercial.batchrefund.changed"


@dataclass(frozen=True, kw_only=True)
class SubscriptionChange:
    change_type: str
    changed_at: datetime | None
    # After item_downgrade and item_cancel_revert, its dates are the next period's.
    subscription: ManagedSubscription
    # Only when money moved. Other messages quote the price of an order that is still unpaid.
    payment: PaymentOutcome | None
    refund_order_id: str
    refund_amount: int | None


def read_message(notification: Notification) -> SubscriptionChange | RefundBatch | None:
    """None when the notification is about something else, or cannot be trusted."""
    fields = Fields(notification.fields)
    if notification.topic == REFUND_TOPIC:
        return RefundBatch.read(fields)
    if notification.topic not in CHANGE_TOPICS:
        return None
    refund = fields.child("refund")
    return SubscriptionChange(
        change_type=fields.text("change_type"),
        changed_at=fields.time("change_date"),
        subscription=ManagedSubscription.read(fields.child("subscription")),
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
