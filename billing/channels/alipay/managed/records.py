"""What Alipay reports about managed subscriptions. Every amount here is in fen.

On the wire, subscriptions and their messages count fen; payment rows and refund batches, yuan.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from billing.channels.alipay.values import Fields
from billing.channels.protocol import Client, Link, RefundResult

_REFUND_RESULTS = {"SUCCESS": RefundResult.SUCCEEDED, "FAILED": RefundResult.REFUSED}


def refund_result(status: str) -> RefundResult:
    """UNKNOWN while a refund is under way."""
    return _REFUND_RESULTS.get(status, RefundResult.UNKNOWN)


class Status(StrEnum):
    INCOMPLETE = "INCOMPLETE"
    INCOMPLETE_EXPIRED = "INCOMPLETE_EXPIRED"
    TRIALING = "TRIALING"
    ACTIVE = "ACTIVE"
    PAST_DUE = "PAST_DUE"
    CANCELED = "CANCELED"


@dataclass(frozen=True, kw_only=True)
class Item:
    item_id: str
    price_id: str
    unit_amount: int | None

    @classmethod
    def first_of(cls, items: list[Fields]) -> "Item | None":
        if not items:
            return None
        price = items[0].child("price")
        return cls(
            item_id=items[0].text("item_id"),
            price_id=price.text("id"),
            unit_amount=price.integer("unit_amount"),
        )


@dataclass(frozen=True, kw_only=True)
class ManagedSubscription:
    subscription_id: str
    customer_id: str
    # A Status, or one that Alipay has reserved for later.
    status: str
    period_start: datetime | None
    period_end: datetime | None
    cancel_at_period_end: bool
    grace_ends_at: datetime | None
    trial_ends_at: datetime | None
    canceled_at: datetime | None
    created_at: datetime | None
    metadata: Mapping[str, Any]
    item: Item | None
    # A downgrade that starts with the next period.
    pending_item: Item | None

    @classmethod
    def read(cls, fields: Fields) -> "ManagedSubscription":
        return cls(
            subscription_id=fields.text("subscription_id"),
            customer_id=fields.text("customer_id"),
            status=fields.text("subscription_status"),
            period_start=fields.time("current_period_start"),
            period_end=fields.time("current_period_end"),
            cancel_at_period_end=fields.flag("cancel_at_period_end"),
            grace_ends_at=fields.time("grace_period_end"),
            trial_ends_at=fields.time("trial_end"),
            canceled_at=fields.time("canceled_date"),
            created_at=fields.time("created"),
            metadata=fields.child("metadata").raw,
            item=Item.first_of(fields.children("items")),
            pending_item=Item.first_of(fields.children("pending_items")),
        )


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The reply to creating or changing a subscription."""

    subscription_id: str
    order_no: str
    pay_amount: int | None
    # Where the customer confirms; empty when the change needs no confirming.
    short_url: str
    jump_url: str
    link_expires_at: datetime | None
    # An immediate cancellation's refund.
    refund_order_id: str
    refund_amount: int | None

    @classmethod
    def read(cls, fields: Fields) -> "Receipt":
        return cls(
            subscription_id=fields.text("subscription_id"),
            order_no=fields.text("order_no"),
            pay_amount=fields.integer("pay_amount"),
            short_url=fields.text("alipay_schema"),
            jump_url=fields.text("alipay_jump_schema"),
            link_expires_at=fields.time("schema_effective_end"),
            refund_order_id=fields.text("refund_order_id"),
            refund_amount=fields.integer("refund_amount"),
        )

    def link(self, client: Client) -> Link:
        if client != Client.WEB:
            return Link(url=self.jump_url or self.short_url)
        url = self.short_url or self.jump_url
        return Link(url=url, scan=not url.startswith("http"))


@dataclass(frozen=True, kw_only=True)
class TradeRefund:
    trade_no: str
    refund_no: str
    amount: int | None
    result: RefundResult


@dataclass(frozen=True, kw_only=True)
class PaymentRow:
    """It names no period, and its status values are undocumented: confirm by `query_trade`."""

    # subscription_create, subscription_cycle, subscription_upgrade or subscription_refund.
    pay_type: str
    pay_status: str
    occurred_at: datetime | None
    order_no: str
    request_no: str
    # Empty for a refund.
    trade_no: str
    amount: int | None
    refunds: tuple[TradeRefund, ...]

    @classmethod
    def read(cls, fields: Fields) -> "PaymentRow":
        return cls(
            pay_type=fields.text("pay_type"),
            pay_status=fields.text("pay_status"),
            occurred_at=fields.time("gmt_occur"),
            order_no=fields.text("order_no"),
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


@dataclass(frozen=True, kw_only=True)
class RefundBatch:
    # The refund_order_id that started it, or Alipay's own number for a penalty.
    request_no: str
    status: str
    # Alipay refunded by itself, because of complaints.
    penalty: bool
    reason: str
    requested_amount: int | None
    refunded_amount: int | None
    refunds: tuple[TradeRefund, ...]

    @classmethod
    def read(cls, fields: Fields) -> "RefundBatch":
        return cls(
            request_no=fields.text("request_no"),
            status=fields.text("status"),
            penalty=fields.text("refund_scene") == "AUTO_PENALTY",
            reason=fields.text("refund_reason"),
            requested_amount=fields.yuan("total_refund_amount"),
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

    @property
    def finished(self) -> bool:
        return self.status in ("SUCCESS", "PARTIAL_SUCCESS", "FAILED")
