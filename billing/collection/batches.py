"""Taking due rows in batches, so that one bad row never holds up the rest."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from billing.collection.cases import close_cases
from billing.collection.locks import lock_bill, lock_free_bills, locked
from billing.collection.unit_of_work import SCHEDULER, UnitOfWork, unit_of_work
from billing.models import Bill, CaseKind

logger = logging.getLogger(__name__)

BATCH = 200
# A taken row falls due again after this, in case its worker dies.
LEASE = timedelta(minutes=2)
PUT_OFF = timedelta(minutes=15)

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")


def due_by(rows: QuerySet[Row], field: str, now: datetime) -> QuerySet[Row]:
    return rows.filter(**{f"{field}__lte": now}).order_by(field)


def lease_due(rows: QuerySet[Row], field: str, now: datetime, limit: int = BATCH) -> list[str]:
    """Takes the ids of due rows, for work that cannot hold a lock throughout."""
    with transaction.atomic():
        ids = list(locked(due_by(rows, field, now), skip=True).values_list("pk", flat=True)[:limit])
        if ids:
            rows.model._default_manager.filter(pk__in=ids).update(**{field: now + LEASE})
    return ids


def together_or_alone(
    work: Callable[[Sequence[Item]], object], items: Sequence[Item]
) -> list[Item]:
    """Runs atomic `work` on the batch, or else on each item. Returns the items that failed."""
    if not items:
        return []
    try:
        work(items)
    except Exception as error:
        if isinstance(error, InterfaceError | OperationalError) and not connection.is_usable():
            raise
        if len(items) == 1:
            logger.exception("Work on one record failed")
            return list(items)
        return [failed for item in items for failed in together_or_alone(work, [item])]
    return []


def work_on_due_bills(
    rows: QuerySet[Bill],
    field: str,
    now: datetime,
    limit: int,
    work: Callable[[UnitOfWork, list[Bill]], Sequence[Item]],
) -> tuple[int, list[Item]]:
    """Says how many it took, and what `work` made. One that fails is put off, with a case."""
    due = due_by(rows, field, now)
    taken: set[str] = set()
    made: list[Item] = []

    def work_on(bills: QuerySet[Bill]) -> None:
        with unit_of_work(now) as uow:
            free = lock_free_bills(uow, bills, limit)
            taken.update(bill.id for bill in free)
            results = work(uow, free)
        made.extend(results)

    failed = set()
    try:
        work_on(due)
    except Exception:
        if not taken:
            raise
        for id in sorted(taken):
            if together_or_alone(lambda one: work_on(due.filter(id__in=one)), [id]):
                failed.add(id)
                _put_off(id, field, now)
    close_mended(taken - failed, now)
    return len(taken), made


def close_mended(ids: set[str], now: datetime) -> None:
    """Work on these has gone through, so any case about its failing is over."""
    close_cases([(CaseKind.WORK_FAILING, id) for id in ids], now, SCHEDULER)


def _put_off(bill_id: str, field: str, now: datetime) -> None:
    with unit_of_work(now) as uow:
        bill = lock_bill(uow, bill_id)
        if getattr(bill, field):
            setattr(bill, field, now + PUT_OFF)
        uow.open_case(CaseKind.WORK_FAILING, bill.id, bill, step=field)
