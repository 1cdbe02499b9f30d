"""What is deferred of each period and upgrade bill at some time, from the service schedule."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from django.db.models import BigIntegerField, F, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce

from billing.models import Refund, ServiceFact, Trigger
from billing.pricing.revenue import deferred


def deferred_by_bill(at: datetime) -> Iterator[tuple[str, str, int]]:
    """Each bill's id, currency and deferred amount. Bills that are long earned are left out."""
    is_owed = Q(released_at__lt=at) & (Q(refunded_at=None) | Q(refunded_at__gte=at))
    unearned = ServiceFact.objects.filter(Q(ends_at__gt=at) | is_owed).values("bill")
    refunds = Refund.objects.filter(
        bill=OuterRef("bill"), attempt__is_surplus=False, refunded_at__lt=at
    )
    refunded = refunds.values("bill").annotate(total=Sum("amount")).values("total")
    facts = (
        ServiceFact.objects.filter(bill__in=unearned, bill__paid_at__lt=at, bill__amount__gt=0)
        .exclude(bill__attempts__trigger=Trigger.ELSEWHERE)
        .annotate(
            kept=F("bill__amount")
            - Coalesce(Subquery(refunded), 0, output_field=BigIntegerField()),
            currency=F("bill__currency"),
            service_end=F("subscription__ends_at"),
        )
        .only("bill", "amount", "starts_at", "ends_at", "created_at", "released_at")
        .order_by("bill", "starts_at")
    )
    for bill_id, rows in groupby(facts.iterator(), lambda fact: fact.bill_id or ""):
        first, *rest = rows
        yield bill_id, first.currency, deferred([first, *rest], first.kept, at, first.service_end)
