"""Taking due rows in batches, so that one bad row never holds up the rest."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from billing.collection.cases import resolve_cases
from billing.collection.locks import locked
from billing.collection.unit_of_work import SCHEDULER, UnitOfWork, unit_of_work
from billing.models import Attempt, Case, CaseKind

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


def put_off_with_case(uow: UnitOfWork, row: Model, field: str, step: str = "") -> None:
    """Makes a row that failed due again later, and tells staff."""
    still_due = type(row)._default_manager.filter(pk=row.pk).exclude(**{field: None})
    still_due.update(**{field: uow.now + PUT_OFF})
    uow.open_case(CaseKind.WORK_FAILING, _case_subject(row), row, step=step or field)


def _resolve_failures(rows: Iterable[Model], step: str, now: datetime) -> None:
    """Closes the rows' cases about a step that went through, and about steps no longer due."""
    by_subject = {_case_subject(row): row for row in rows}

    def is_over(case: Case) -> bool:
        failed = case.facts.get("step", "")
        return failed == step or getattr(by_subject[case.subject], failed, True) is None

    resolve_cases([(CaseKind.WORK_FAILING, each) for each in by_subject], now, SCHEDULER, is_over)


def _case_subject(row: Model) -> str:
    if isinstance(row, Attempt):
        return row.order_no
    return row.pk if isinstance(row.pk, str) else f"{row._meta.model_name}:{row.pk}"


def settle_answers(
    work: Callable[[Sequence[tuple[Row, Item]]], object],
    answered: Sequence[tuple[Row, Item]],
    now: datetime,
    *,
    field: str = "next_action_at",
    step: str = "settle",
) -> list[tuple[Row, Item]]:
    """Runs atomic `work` on rows paired with a channel's answers. Returns the pairs that failed.

    Their rows are put off with a case, which closes once an answer goes through.
    """
    failed = batch_with_fallback(work, answered)
    for row, _ in failed:
        with unit_of_work(now) as uow:
            put_off_with_case(uow, row, field, step)
    _resolve_failures({row for row, _ in answered} - {row for row, _ in failed}, step, now)
    return failed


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
    _resolve_failures((row for pk, row in taken.items() if pk not in failed), field, now)
    return Batch(len(taken), results)
