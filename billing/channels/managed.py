"""What billing needs from a channel that renews subscriptions itself. Amounts are minor units."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Protocol

from billing.channels.protocol import (
    Channel,
    Client,
    Link,
    Notification,
    PaymentOutcome,
    RefundResult,
    Returned,
)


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


@dataclass(frozen=True, kw_only=True)
class ManagedSubscription:
    subscription_id: str
    # A Status, or one that the channel has reserved for later.
    status: str
    period_start: datetime | None
    period_end: datetime | None
    cancel_at_period_end: bool
    grace_ends_at: datetime | None
    metadata: Mapping[str, Any]
    item: Item | None
    # A downgrade that starts with the next period.
    pending_item: Item | None


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The reply to creating or changing a subscription."""

    subscription_id: str
    # Where the customer confirms; empty when the change needs no confirming.
    short_url: str
    jump_url: str
    link_expires_at: datetime | None
    # An immediate cancellation's refund.
    refund_order_id: str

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
    """A listed payment or refund. It names no period and proves nothing: ask `query_trade`."""

    is_upgrade: bool
    occurred_at: datetime | None
    request_no: str
    # Empty for a refund.
    trade_no: str
    amount: int | None
    refunds: tuple[TradeRefund, ...]


@dataclass(frozen=True, kw_only=True)
class RefundBatch:
    status: str
    # The channel refunded by itself, because of complaints.
    penalty: bool
    refunded_amount: int | None
    refunds: tuple[TradeRefund, ...]


@dataclass(frozen=True, kw_only=True)
class SubscriptionChange:
    # The channel's own word for it.
    change_type: str
    is_upgrade: bool
    # After a downgrade or an undone cancellation, its dates are the next period's.
    subscription: ManagedSubscription
    # Only when money moved. Other messages quote the price of an order that is still unpaid.
    payment: PaymentOutcome | None


class ManagedSubscriptions(Channel, Protocol):
    def create_product(self, name: str, now: datetime) -> Returned[str]: ...

    def create_price(
        self, product_id: str, now: datetime, *, amount: int, interval: str, interval_count: int
    ) -> Returned[str]: ...

    def create_customer(
        self, request_no: str, now: datetime, *, name: str, email: str = "", phone: str = ""
    ) -> Returned[str]:
        """Needs an email or a phone. Repeating `request_no` is safe."""

    def create_subscription(
        self,
        now: datetime,
        *,
        customer_id: str,
        price_id: str,
        title: str,
        metadata: Mapping[str, str],
        grace_days: int = 0,
        trial_days: int = 0,
        first_amount: int | None = None,
    ) -> Returned[Receipt]:
        """Not idempotent. After an unknown outcome, look for `metadata` among the customer's."""

    def query_subscriptions(
        self, now: datetime, *, subscription_id: str = "", customer_id: str = ""
    ) -> Returned[list[ManagedSubscription]]: ...

    def query_payments(
        self, subscription_id: str, start: datetime, end: datetime, now: datetime
    ) -> Returned[list[PaymentRow]]:
        """Every row from `start` up to `end`, or none."""

    def query_trade(self, trade_no: str, now: datetime) -> PaymentOutcome:
        """As `query_payment`, by the channel's number."""

    def upgrade(
        self,
        subscription_id: str,
        now: datetime,
        *,
        item_id: str,
        price_id: str,
        pay_amount: int | None = None,
    ) -> Returned[Receipt]: ...

    def downgrade(
        self, subscription_id: str, now: datetime, *, item_id: str, price_id: str
    ) -> Returned[Receipt]: ...

    def cancel_at_period_end(self, subscription_id: str, now: datetime) -> Returned[Receipt]:
        """Also ends a PAST_DUE subscription, at once and with no refund."""

    def cancel_now(
        self, subscription_id: str, now: datetime, *, refund_amount: int
    ) -> Returned[Receipt]: ...

    def revert_cancel(self, subscription_id: str, now: datetime) -> Returned[Receipt]: ...

    def read_message(self, notification: Notification) -> SubscriptionChange | RefundBatch | None:
        """None when the notification is about something else."""
