"""Alipay knows who is paying. The sandbox has no logins, so it reads that from billing."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from billing import models as billing
from billing.sandbox.gateway.call import Call
from billing.sandbox.models import Agreement, Trade


def _first(rows: QuerySet[Any], field: str = "customer") -> str:
    return next(iter(rows.values_list(field, flat=True)[:1]), "")


def of_order(order_no: str) -> str:
    return _first(Trade.objects.filter(pk=order_no)) or _first(
        billing.Attempt.objects.filter(order_no=order_no), "bill__customer"
    )


def of_agreement(agreement_no: str) -> str:
    return _first(Agreement.objects.filter(pk=agreement_no)) or _first(
        billing.Agreement.objects.filter(agreement_no=agreement_no)
    )


def of_external_agreement(external_no: str) -> str:
    return _first(billing.Agreement.objects.filter(external_no=external_no))


def of_trade(trade_no: str) -> str:
    return _first(Trade.objects.filter(trade_no=trade_no))


FINDERS = {
    "agreement_no": of_agreement,
    "trade_no": of_trade,
    "out_trade_no": of_order,
    "external_agreement_no": of_external_agreement,
}


def of_call(call: Call) -> str:
    fields = call.fields
    if isinstance(fields.values.get("agreement_params"), dict):
        fields = fields.part("agreement_params")
    owners = (find(fields.get(name)) for name, find in FINDERS.items() if name in fields)
    return next(filter(None, owners), "")


def adopted_agreement(agreement_no: str, now: datetime) -> Agreement | None:
    ours = billing.Agreement.objects.filter(agreement_no=agreement_no).first()
    if ours is None or not agreement_no:
        return None
    return Agreement(
        agreement_no=agreement_no,
        customer=ours.customer_id,
        period_type=ours.interval.upper(),
        period=ours.interval_count,
        due_date=ours.next_charge_date,
        ceiling=ours.ceiling,
        signed_at=now,
    )
