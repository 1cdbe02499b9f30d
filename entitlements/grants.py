"""Gives and withdraws quota."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import transaction

from config.core.ids import new_id
from config.db.bulk import insert_all
from entitlements.accounts import lock_accounts
from entitlements.database import call
from entitlements.models import NEVER, Grant, GrantKind

# A period that grants nothing still needs a grant, to end the leftovers of the one before.
NO_METER = "none"
# These end when they say. Every other kind belongs to a period.
FIXED_SPAN_KINDS = (GrantKind.PACK, GrantKind.GOODWILL)


@dataclass(frozen=True)
class GrantTerms:
    key: str
    customer_id: str
    # None for packs.
    subscription_id: str | None
    meter: str
    quantity: int
    starts_at: datetime
    ends_at: datetime | None
    # What paid for it, such as a bill's id.
    source: str
    kind: str
    used: int = 0
    # "day", "week" or "month": the quantity starts afresh that often, until `ends_at`.
    refill: str = ""


@transaction.atomic(savepoint=False)
def grant_all(all_terms: Sequence[GrantTerms], now: datetime) -> None:
    """Creates the grants, skipping any whose key was granted before."""
    if not all_terms:
        return
    lock_accounts((terms.customer_id for terms in all_terms), now)
    keys = [terms.key for terms in all_terms]
    known = set(Grant.objects.filter(key__in=keys).values_list("key", flat=True))
    grants = [build_grant(terms, now) for terms in all_terms if terms.key not in known]
    insert_all(grants, skip_conflicts=True)
    grants_changed(grants, now)


@transaction.atomic(savepoint=False)
def withdraw_grants(sources: Sequence[str], now: datetime) -> Counter[str]:
    """Withdraws what is neither used nor held, and says how much that was for each source."""
    current = Grant.objects.filter(source__in=sources, withdrawn_at=None)
    unused: Counter[str] = Counter()
    if customer_ids := list(current.values_list("account_id", flat=True)):
        lock_accounts(customer_ids, now)
        grants = list(current)
        current.update(withdrawn_at=now)
        grants_changed(grants, now)
        for grant in grants:
            if now < grant.usable_until and grant.kind != GrantKind.OVERAGE:
                unused[grant.source] += grant.quantity - grant.used - grant.held
    return unused


def grant_goodwill(
    customer_id: str, meter: str, quantity: int, ends_at: datetime | None, actor: str, now: datetime
) -> Grant:
    key = new_id("goodwill")
    kind = GrantKind.GOODWILL
    grant_all([GrantTerms(key, customer_id, None, meter, quantity, now, ends_at, actor, kind)], now)
    return Grant.objects.get(key=key)


def build_grant(terms: GrantTerms, now: datetime) -> Grant:
    carries_over = bool(terms.subscription_id) and terms.kind not in FIXED_SPAN_KINDS
    used = min(terms.used, terms.quantity)
    return Grant(
        key=terms.key,
        account_id=terms.customer_id,
        subscription_id=terms.subscription_id or "",
        kind=GrantKind(terms.kind),
        source=terms.source,
        meter=terms.meter,
        quantity=terms.quantity,
        used=used,
        imported_used=used,
        starts_at=terms.starts_at,
        period_start=terms.starts_at,
        ends_at=terms.ends_at,
        carries_over=carries_over,
        usable_until=NEVER if carries_over else terms.ends_at or NEVER,
        refill=terms.refill,
        created_at=now,
    )


def grants_changed(grants: Iterable[Grant], now: datetime) -> None:
    """Updates what follows from an account's grants: their ends, refills and its version."""
    if customer_ids := list({grant.account_id for grant in grants}):
        call("gate_grants_changed", customer_ids, now, NEVER, settings.TIME_ZONE)
