"""Carries over pack balances and used quota, as the old system last counted them."""

from collections.abc import Sequence
from datetime import datetime

from billing.subscriptions.importing.entries import END, Action, Entry
from entitlements.grants import GrantTerms, grant_all
from entitlements.imported_grants import PackChange, UsedElsewhere, sync_imported_grants
from entitlements.models import GrantKind


def import_balances(entries: Sequence[Entry], now: datetime) -> None:
    new_packs, pack_changes = [], []
    for entry in entries:
        if entry.action is Action.CREATED or "packs" in entry.changed:
            for meter, balance in entry.row.packs.items():
                # Empty until its balance is added, so a first import and a later one work alike.
                pack = _empty_pack(entry, meter, now)
                if change := balance - entry.before.get("packs", {}).get(meter, 0):
                    new_packs.append(pack)
                    pack_changes.append(PackChange(pack.customer_id, pack.key, change))
    grant_all(new_packs, now)
    sync_imported_grants(
        [used for entry in entries for used in _usage(entry, now)], pack_changes, now
    )


def _empty_pack(entry: Entry, meter: str, now: datetime) -> GrantTerms:
    return GrantTerms(
        key=f"{entry.subscription_id}:pack:{meter}",
        customer_id=entry.row.customer,
        meter=meter,
        quantity=0,
        starts_at=now,
        ends_at=None,
        source=entry.subscription_id,
        kind=GrantKind.PACK,
    )


def _usage(entry: Entry, now: datetime) -> list[UsedElsewhere]:
    row = entry.row
    start, end = row.period
    if entry.action is Action.CREATED:
        # Adoption has counted it, unless it belongs to the latest refill.
        has_changed = bool(row.plan.refill)
    else:
        has_changed = "used" in entry.changed or END in entry.changed
    at = (
        max(start, min(now, end - end.resolution)) if row.plan.refill else start + (end - start) / 2
    )
    return [
        UsedElsewhere(row.customer, entry.subscription_id, meter, at, quantity)
        for meter, quantity in (row.used.items() if has_changed else ())
    ]
