"""Taking due rows in batches, so that one bad row never holds up the rest."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from billing.collection.cases import close_cases
from billing.collection.locks import locked
from billing.collection.unit_of_work import SCHEDULER, UnitOfWork, unit_of_work
from billing.models import CaseKind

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
    """Takes the ids of due rows and moves their due time ahead, so that no other worker takes them.

    For work that calls a channel, and so cannot hold a lock throughout.
    """
    with transaction.atomic():
        ids = list(locked(due_by(rows, field, now), skip=True).values_list("pk", flat=True)[:limit])
        if ids:
            rows.model._default_manager.filter(pk__in=ids).update(**{field: now + LEASE})
    return ids


def batch_with_fallback(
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
        return [failed for item in items for failed in batch_with_fallback(work, [item])]
    return []


def read_rows(uow: UnitOfWork, due: QuerySet[Row], limit: int) -> list[Row]:
    """Takes rows without locking them, for work that takes its own locks and reads them again."""
    return list(due[:limit])


def put_off_with_case(uow: UnitOfWork, row: Model, field: str) -> None:
    """Makes a row that failed due again later, and tells staff."""
    still_due = type(row)._default_manager.filter(pk=row.pk).exclude(**{field: None})
    still_due.update(**{field: uow.now + PUT_OFF})
    uow.open_case(CaseKind.WORK_FAILING, _case_subject(row), row, step=field)


def _case_subject(row: Model) -> str:
    return row.pk if isinstance(row.pk, str) else f"{row._meta.model_name}:{row.pk}"


class Batch(NamedTuple, Generic[Item]):
    taken: int
    # What the work returned in the transactions that committed.
    results: list[Item]


def run_batch(
    rows: QuerySet[Row],
    field: str,
    now: datetime,
    work: Callable[[UnitOfWork, list[Row]], Sequence[Item] | None],
    *,
    take: Callable[[UnitOfWork, QuerySet[Row], int], list[Row]] = read_rows,
    limit: int = BATCH,
    put_off: Callable[[UnitOfWork, Row, str], None] = put_off_with_case,
    actor: str = SCHEDULER,
    only_due: bool = True,
) -> Batch[Item]:
    """Takes the rows whose time in `field` has come, and works on them in one transaction.

    If that fails, each row is tried alone and those that fail again are put off, so one bad row
    never holds up the rest. A row's case closes once its work goes through.
    """
    due = due_by(rows, field, now) if only_due else rows
    taken: dict[Any, Row] = {}
    results: list[Item] = []

    def run(candidates: QuerySet[Row]) -> None:
        with unit_of_work(now, actor) as uow:
            batch = take(uow, candidates, limit)
            taken.update((row.pk, row) for row in batch)
            made = work(uow, batch) if batch else None
        results.extend(made or ())

    failed: list[Any] = []
    try:
        run(due)
    except Exception:
        if not taken:
            raise
        for pk in sorted(taken):
            failed += batch_with_fallback(lambda one: run(due.filter(pk__in=one)), [pk])
    for pk in failed:
        with unit_of_work(now) as uow:
            put_off(uow, taken[pk], field)
    done = [row for pk, row in taken.items() if pk not in failed]
    close_cases([(CaseKind.WORK_FAILING, _case_subject(row)) for row in done], now, SCHEDULER)
    return Batch(len(taken), results)
