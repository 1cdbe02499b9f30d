"""Keeps imported grants in step with the system that they were imported from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction

from config.db.bulk import update_all
from entitlements.accounts import accounts_changed, lock_accounts
from entitlements.models import Grant, GrantKind

OF_PERIOD = (GrantKind.PERIOD, GrantKind.REFILL)


@dataclass(frozen=True)
class UsedElsewhere:
    customer_id: str
    subscription_id: str
    meter: str
    # A time in the period, and all that the other system has counted in it.
    at: datetime
    quantity: int


@dataclass(frozen=True)
class PackChange:
    customer_id: str
    key: str
    # By how much its balance rose or fell in the other system.
    change: int


@transaction.atomic(savepoint=False)
def sync_imported_grants(
    usage: Sequence[UsedElsewhere], packs: Sequence[PackChange], now: datetime
) -> None:
    """Applies the other system's usage and pack balances. Use and holds here stay counted."""
    customer_ids = {each.customer_id for each in usage} | {each.customer_id for each in packs}
    if not customer_ids:
        return
    lock_accounts(customer_ids, now)
    current = Grant.objects.filter(account__in=customer_ids, withdrawn_at=None)
    reports = {(each.subscription_id, each.meter): each for each in usage}
    pack_changes = {each.key: each.change for each in packs}
    of_period, changed = {}, []
    for grant in current.order_by("starts_at"):
        report = reports.get((grant.subscription_id, grant.meter))
        if change := pack_changes.get(grant.key):
            grant.quantity += max(change, 0)
            _use(grant, max(-change, 0))
            changed.append(grant)
        elif report and grant.kind in OF_PERIOD and grant.starts_at <= report.at:
            of_period[report] = grant
    for report, grant in of_period.items():
        _use(grant, report.quantity - grant.imported_used)
        changed.append(grant)
    update_all(changed, ["quantity", "used", "imported_used"])
    accounts_changed((grant.account_id for grant in changed), now)


def _use(grant: Grant, quantity: int) -> None:
    taken = min(quantity, grant.quantity - grant.used - grant.held)
    grant.used += taken
    grant.imported_used += taken
