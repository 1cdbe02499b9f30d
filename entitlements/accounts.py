"""Accounts: one for each customer, and the row that the gate locks."""

from collections.abc import Iterable
from datetime import datetime

from django.conf import settings
from django.db.models import F

from config.db.bulk import insert_all
from entitlements.database import call
from entitlements.models import Account


def open_accounts(customer_ids: Iterable[str], cohort: str = "") -> None:
    """Creates the accounts that do not exist yet."""
    accounts = [Account(id=id, cohort=cohort) for id in sorted(set(customer_ids))]
    insert_all(accounts, skip_conflicts=True)


def set_cohort(customer_id: str, cohort: str) -> None:
    """Moves an account to a cohort: its limits apply at once, its deadlines at `set_access`."""
    Account.objects.filter(id=customer_id).exclude(cohort=cohort).update(
        cohort=cohort, version=F("version") + 1
    )


def lock_accounts(customer_ids: Iterable[str], now: datetime) -> None:
    """Locks accounts until the commit, with holds expired and grants refilled to `now`.

    A transaction's first call must name every account that it will lock, or it can deadlock.
    """
    call("gate_lock_all", list(set(customer_ids)), now, settings.TIME_ZONE)


def accounts_changed(customer_ids: Iterable[str], now: datetime) -> None:
    """Raises the versions of locked accounts, and opens whatever their new rules give now."""
    if ids := list(set(customer_ids)):
        call("gate_accounts_changed", ids, now, settings.TIME_ZONE)
