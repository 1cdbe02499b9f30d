"""Locks, in their one order: subscription, agreement, bill.

A bill's lock also guards its attempts and refunds. Nothing that waits for a lock takes them in
another order; batches may, because they skip what is locked.
"""

from collections.abc import Iterable
from typing import TypeVar

from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _

from billing.collection.unit_of_work import UnitOfWork
from billing.models import Agreement, Attempt, Bill, Plan, Subscription
from billing.models.attempt import OPEN
from config.core.errors import NotFound

Row = TypeVar("Row", bound=Model)


def locked(rows: QuerySet[Row], *, skip: bool = False) -> QuerySet[Row]:
    # NO KEY lets other transactions go on inserting rows that refer to these.
    return rows.select_for_update(no_key=True, skip_locked=skip, of=("self",))


def lock_subscriptions(
    uow: UnitOfWork, ids: Iterable[str], *, skip: bool = False
) -> dict[str, Subscription]:
    wanted = set(ids)
    if missing := [id for id in wanted if not uow.known(Subscription, id)]:
        rows = Subscription.objects.filter(id__in=missing).order_by("id")
        attach_plans(uow.track(locked(rows, skip=skip)))
    return {id: row for id in sorted(wanted) if (row := uow.known(Subscription, id))}


def lock_subscription(uow: UnitOfWork, id: str) -> Subscription:
    try:
        return lock_subscriptions(uow, [id])[id]
    except KeyError:
        raise NotFound(_("No such subscription.")) from None


def lock_free_subscriptions(
    uow: UnitOfWork, due: QuerySet[Subscription], limit: int
) -> list[Subscription]:
    """Locks the subscriptions that nobody else is working on."""
    subscriptions = uow.track(locked(due, skip=True)[:limit])
    attach_plans(subscriptions)
    return sorted(subscriptions, key=lambda subscription: subscription.id)


def attach_plans(subscriptions: list[Subscription]) -> None:
    ids = {id for row in subscriptions for id in (row.plan_id, row.renewal_plan_id)}
    plans = Plan.objects.in_bulk(ids)
    for row in subscriptions:
        row.plan = plans[row.plan_id]
        row.renewal_plan = plans[row.renewal_plan_id]


def _lock_under_subscriptions(uow: UnitOfWork, rows: QuerySet[Row]) -> dict[str, Row]:
    owners = rows.exclude(subscription=None).values_list("subscription_id", flat=True)
    subscriptions = lock_subscriptions(uow, owners)
    found = uow.track(locked(rows.order_by("id")))
    for row in found:
        if owner := subscriptions.get(row.__dict__["subscription_id"]):
            row.subscription = owner  # type: ignore[attr-defined]
    return {row.pk: row for row in found}


def lock_bills(uow: UnitOfWork, ids: Iterable[str]) -> dict[str, Bill]:
    return _lock_under_subscriptions(uow, Bill.objects.filter(id__in=set(ids)))


def lock_bill(uow: UnitOfWork, id: str) -> Bill:
    try:
        return lock_bills(uow, [id])[id]
    except KeyError:
        raise NotFound(_("No such bill.")) from None


def lock_agreements(uow: UnitOfWork, ids: Iterable[str]) -> dict[str, Agreement]:
    return _lock_under_subscriptions(uow, Agreement.objects.filter(id__in=set(ids)))


def lock_free_bills(uow: UnitOfWork, due: QuerySet[Bill], limit: int) -> list[Bill]:
    """Locks the bills that nobody else is working on, with their subscriptions."""
    bills = uow.track(locked(due, skip=True)[:limit])
    owner_ids = [bill.subscription_id for bill in bills if bill.subscription_id]
    subscriptions = lock_subscriptions(uow, owner_ids, skip=True)
    free = []
    for bill in bills:
        if bill.subscription_id in subscriptions:
            bill.subscription = subscriptions[bill.subscription_id]
        elif bill.subscription_id:
            continue
        free.append(bill)
    return free


def lock_attempts(uow: UnitOfWork, attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    """Reads the attempts afresh under their bills' locks."""
    bill_of = {attempt.id: attempt.bill_id for attempt in attempts}
    bills = lock_bills(uow, bill_of.values())
    current = uow.track(Attempt.objects.filter(id__in=bill_of))
    for attempt in current:
        attempt.bill = bills[attempt.bill_id]
    return {attempt.id: attempt for attempt in current}


def attempts_of(uow: UnitOfWork, bill: Bill) -> list[Attempt]:
    """A locked bill's attempts, oldest first, as this transaction has left them."""
    if not bill.attempt_count:
        return []
    uow.flush()
    attempts = uow.track(Attempt.objects.filter(bill=bill).order_by("attempt_no"))
    for attempt in attempts:
        attempt.bill = bill
    return attempts


def open_attempt_of(uow: UnitOfWork, bill: Bill) -> Attempt | None:
    return next((each for each in attempts_of(uow, bill) if each.status in OPEN), None)
