"""Managed subscriptions (AI 订阅): Alipay starts every charge, and we follow."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from billing.channels.alipay.base import AlipayChannel
from billing.channels.alipay.managed import listing, refunds
from billing.channels.alipay.managed.records import (
    ManagedSubscription,
    PaymentRow,
    Receipt,
)
from billing.channels.alipay.replies import Returned
from billing.channels.alipay.values import wire_json, wire_subject
from billing.channels.protocol import RefundOrder, RefundOutcome, Rules

DEFAULT_PRICE_CEILING = 50_000


class ManagedChannel(AlipayChannel):
    name = "alipay_managed"

    @classmethod
    def configured_rules(cls) -> Rules:
        return replace(
            super().configured_rules(),
            charges_itself=True,
            cycles={"day": (7, 93), "month": (1, 3)},
            charge_ceiling=DEFAULT_PRICE_CEILING,
        )

    def create_product(self, name: str, now: datetime) -> Returned[str]:
        return self._create("product", {"name": wire_subject(name)}, now)

    def create_price(
        self, product_id: str, now: datetime, *, amount: int, interval: str, interval_count: int
    ) -> Returned[str]:
        recurring = {"interval": interval.upper(), "interval_count": interval_count}
        content = {"product_id": product_id, "unit_amount": amount, "recurring": recurring}
        return self._create("price", content, now)

    def create_customer(
        self, request_no: str, now: datetime, *, name: str, email: str = "", phone: str = ""
    ) -> Returned[str]:
        """Alipay wants an email or a phone. Repeating `request_no` is safe."""
        content = {"merchant_request_no": request_no, "name": name, "email": email, "phone": phone}
        return self._create("customer", content, now)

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
        content = {
            "customer_id": customer_id,
            "items": [{"price_id": price_id}],
            "subscribe_title": wire_subject(title),
            "metadata": wire_json(metadata),
            "grace_period_days": grace_days or None,
            "trial_period_days": trial_days or None,
            "pay_amount": first_amount,
            "deduct_type": "SUBSCRIBE_DEDUCT",
        }
        reply = self.gateway.call("alipay.trade.subscription.create", content, now)
        receipt = Receipt.read(reply.fields)
        return reply.returning(receipt if receipt.subscription_id else None)

    def query_subscriptions(
        self, now: datetime, *, subscription_id: str = "", customer_id: str = ""
    ) -> Returned[list[ManagedSubscription]]:
        content = {"subscription_id": subscription_id, "customer_id": customer_id}
        reply = self.gateway.call("alipay.trade.subscription.query", content, now)
        found = reply.fields.children("subscriptions")
        return reply.returning([ManagedSubscription.read(fields) for fields in found])

    def query_payments(
        self, subscription_id: str, start: datetime, end: datetime, now: datetime
    ) -> Returned[list[PaymentRow]]:
        """Every row from `start` up to `end`, over any span, or none."""
        return listing.query_payments(self.gateway, subscription_id, start, end, now)

    def upgrade(
        self,
        subscription_id: str,
        now: datetime,
        *,
        item_id: str,
        price_id: str,
        keep_period: bool = True,
        pay_amount: int | None = None,
    ) -> Returned[Receipt]:
        """Without `pay_amount`, Alipay prorates."""
        change = {
            "items": [{"item_id": item_id, "price_id": price_id}],
            "preserve_billing_cycle": keep_period,
            "pay_amount": pay_amount,
        }
        return self._modify(subscription_id, "UPGRADE", change, now)

    def downgrade(
        self, subscription_id: str, now: datetime, *, item_id: str, price_id: str
    ) -> Returned[Receipt]:
        change = {"items": [{"item_id": item_id, "price_id": price_id}]}
        return self._modify(subscription_id, "DOWNGRADE", change, now)

    def cancel_at_period_end(self, subscription_id: str, now: datetime) -> Returned[Receipt]:
        """Also the way to end a PAST_DUE subscription, which stops at once and refunds nothing."""
        return self._modify(subscription_id, "CANCEL", {"cancel_at_period_end": True}, now)

    def cancel_now(
        self, subscription_id: str, now: datetime, *, refund_amount: int
    ) -> Returned[Receipt]:
        """The amount is always stated: left out, Alipay would refund the unused time."""
        change = {"cancel_at_period_end": False, "refund_amount": refund_amount}
        return self._modify(subscription_id, "CANCEL", change, now)

    def revert_cancel(self, subscription_id: str, now: datetime) -> Returned[Receipt]:
        return self._modify(subscription_id, "REVERT_CANCEL", {"cancel_at_period_end": False}, now)

    def refund(self, order: RefundOrder, now: datetime) -> RefundOutcome:
        """The order's extras must name the `subscription_id`."""
        return refunds.refund(self.gateway, order, now)

    def query_refund(self, order: RefundOrder, now: datetime) -> RefundOutcome:
        if not order.is_ours:
            return super().query_refund(order, now)
        return refunds.query_refund(self.gateway, order, now)

    def _create(self, kind: str, content: Mapping[str, Any], now: datetime) -> Returned[str]:
        reply = self.gateway.call(f"alipay.trade.{kind}.create", content, now)
        return reply.returning(reply.fields.text(f"{kind}_id") or None)

    def _modify(
        self, subscription_id: str, kind: str, change: Mapping[str, Any], now: datetime
    ) -> Returned[Receipt]:
        content = {"subscription_id": subscription_id, "modify_type": kind, **change}
        reply = self.gateway.call("alipay.trade.subscription.modify", content, now)
        return reply.returning(Receipt.read(reply.fields))
