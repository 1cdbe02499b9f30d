"""Usage beyond the quota, which billing charges for afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import F, QuerySet

from config.api.fields import MAX_INT64
from config.db.bulk import insert_all, update_all
from entitlements.accounts import bump_versions, lock_accounts
from entitlements.grants import GrantTerms, build_grant, grants_changed
from entitlements.models import Access, Grant, GrantKind, UsageClaim

ADJUSTABLE = ("quantity", "bill_threshold", "ends_at")


@dataclass(frozen=True)
class OverageTerms:
    """One period's overage on one meter. It lasts until the next period's starts."""

    subscription_id: str
    customer_id: str
    meter: str
    starts_at: datetime
    # When its usage falls due for billing.
    ends_at: datetime
    # The most units in the period, or None for no cap.
    cap: int | None = None
    # This many unbilled units fall due at once.
    bill_threshold: int | None = None


@transaction.atomic(savepoint=False)
def allow_overage(all_terms: Sequence[OverageTerms], now: datetime) -> None:
    """Opens a period's overage, or changes its cap, threshold and end if it is open."""
    if not all_terms:
        return
    lock_accounts((terms.customer_id for terms in all_terms), now)
    wanted = {grant.key: grant for grant in (_as_grant(terms, now) for terms in all_terms)}
    changed = []
    for stored in Grant.objects.filter(key__in=list(wanted)):
        grant = wanted.pop(stored.key)
        if any(getattr(grant, name) != getattr(stored, name) for name in ADJUSTABLE):
            grant.id = stored.id
            changed.append(grant)
    insert_all(list(wanted.values()))
    update_all(changed, ADJUSTABLE)
    grants_changed([*wanted.values(), *changed], now)


@transaction.atomic(savepoint=False)
def freeze_overage(subscription_ids: Sequence[str], frozen: bool, now: datetime) -> None:
    """Stops or resumes overage. Holds that were already admitted can still be settled."""
    accesses = Access.objects.filter(subscription_id__in=subscription_ids)
    changing = accesses.exclude(overage_frozen=frozen)
    if customer_ids := list(changing.values_list("account_id", flat=True)):
        lock_accounts(customer_ids, now)
        accesses.update(overage_frozen=frozen)
        bump_versions(customer_ids)


def unbilled_overage() -> QuerySet[Grant]:
    """Overage with usage that no bill has claimed. Each is due at its `bill_due_at`."""
    return Grant.objects.filter(bill_due_at__isnull=False)


@transaction.atomic(savepoint=False)
def claim_usage(bill_ids: dict[str, str], now: datetime) -> list[UsageClaim]:
    """Gives all unbilled usage of each subscription (the keys) to a bill (the values).

    A bill that has claimed before gets the same claims again, and nothing more.
    """
    accesses = Access.objects.filter(subscription_id__in=list(bill_ids))
    customer_ids = list(accesses.values_list("account_id", flat=True))
    lock_accounts(customer_ids, now)
    claims = UsageClaim.objects.filter(bill_id__in=bill_ids.values())
    repeated = set(claims.values_list("bill_id", flat=True))
    grants = unbilled_overage().filter(
        account_id__in=customer_ids,
        subscription_id__in=[id for id, bill_id in bill_ids.items() if bill_id not in repeated],
    )
    insert_all(
        [
            UsageClaim(
                grant=grant,
                bill_id=bill_ids[grant.subscription_id],
                billed_before=grant.billed,
                quantity=grant.used - grant.billed,
                created_at=now,
            )
            for grant in grants
        ]
    )
    grants.update(billed=F("used"), bill_due_at=None)
    return list(claims.select_related("grant").order_by("grant__starts_at", "grant__meter"))


def _as_grant(terms: OverageTerms, now: datetime) -> Grant:
    start = terms.starts_at.astimezone(UTC).isoformat()
    grant_terms = GrantTerms(
        key=f"overage:{terms.subscription_id}:{terms.meter}:{start}",
        customer_id=terms.customer_id,
        subscription_id=terms.subscription_id,
        meter=terms.meter,
        quantity=MAX_INT64 if terms.cap is None else terms.cap,
        starts_at=terms.starts_at,
        ends_at=terms.ends_at,
        source=f"overage:{terms.subscription_id}",
        kind=GrantKind.OVERAGE,
    )
    grant = build_grant(grant_terms, now)
    grant.bill_threshold = terms.bill_threshold
    return grant
