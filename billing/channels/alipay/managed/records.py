"""What Alipay reports about managed subscriptions. Every amount here is in fen.

On the wire, subscriptions and their messages count fen; payment rows and refund batches, yuan.
"""

from billing.channels.alipay.values import Fields
from billing.channels.managed import (
    Item,
    ManagedSubscription,
    PaymentRow,
    Receipt,
    RefundBatch,
    SubscriptionChange,
    TradeRefund,
)
from billing.channels.protocol import Notification, PaymentOutcome, RefundResult, Result

# Alipay's guide shows the change message under both names.
CHANGE_TOPICS = ("alipay.trade.subscription.changed", "subscription_status_change")
REFUND_TOPIC = "alipay.trade.commercial.batchrefund.changed"
_REFUND_RESULTS = {"SUCCESS": RefundResult.SUCCEEDED, "FAILED": RefundResult.REFUSED}


def refund_result(status: str) -> RefundResult:
    """UNKNOWN while a refund is under way."""
    return _REFUND_RESULTS.get(status, RefundResult.UNKNOWN)


def _first_item(items: list[Fields]) -> Item | None:
    if not items:
        return None
    price = items[0].child("price")
    return Item(
        item_id=items[0].text("item_id"),
        price_id=price.text("id"),
        unit_amount=price.integer("unit_amount"),
    )


def read_subscription(fields: Fields) -> ManagedSubscription:
    return ManagedSubscription(
        subscription_id=fields.text("subscription_id"),
        status=fields.text("subscription_status"),
        period_start=fields.time("current_period_start"),
        period_end=fields.time("current_period_end"),
        cancel_at_period_end=fields.flag("cancel_at_period_end"),
        grace_ends_at=fields.time("grace_period_end"),
        metadata=fields.child("metadata").raw,
        item=_first_item(fields.children("items")),
        pending_item=_first_item(fields.children("pending_items")),
    )


def read_receipt(fields: Fields) -> Receipt:
    return Receipt(
        subscription_id=fields.text("subscription_id"),
        short_url=fields.text("alipay_schema"),
        jump_url=fields.text("alipay_jump_schema"),
        link_expires_at=fields.time("schema_effective_end"),
        refund_order_id=fields.text("refund_order_id"),
    )


def read_payment_row(fields: Fields) -> PaymentRow:
    return PaymentRow(
        is_upgrade=fields.text("pay_type") == "subscription_upgrade",
        occurred_at=fields.time("gmt_occur"),
        request_no=fields.text("out_req_no"),
        trade_no=fields.text("trade_no"),
        amount=fields.yuan("total_amount"),
        refunds=tuple(
            TradeRefund(
                trade_no=refund.text("trade_no"),
                refund_no=refund.text("trade_refund_id"),
                amount=refund.yuan("refund_amount"),
                result=refund_result(refund.text("refund_status")),
            )
            for refund in fields.children("refund_details")
        ),
    )


def read_refund_batch(fields: Fields) -> RefundBatch:
    return RefundBatch(
        status=fields.text("status"),
        penalty=fields.text("refund_scene") == "AUTO_PENALTY",
        refunded_amount=fields.yuan("actual_refund_amount"),
        refunds=tuple(
            TradeRefund(
                trade_no=refund.text("pay_trade_no"),
                refund_no=refund.text("refund_request_no"),
                amount=refund.yuan("refund_amount"),
                result=refund_result(refund.text("status")),
            )
            for refund in fields.children("details")
        ),
    )


def read_message(notification: Notification) -> SubscriptionChange | RefundBatch | None:
    """None when the notification is about something else, or cannot be trusted."""
    fields = Fields(notification.fields)
    if notification.topic == REFUND_TOPIC:
        return read_refund_batch(fields)
    if notification.topic not in CHANGE_TOPICS:
        return None
    return SubscriptionChange(
        change_type=fields.text("change_type"),
        is_upgrade=fields.text("change_type") == "item_update",
        subscription=read_subscription(fields.child("subscription")),
        payment=_payment(fields, notification),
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
