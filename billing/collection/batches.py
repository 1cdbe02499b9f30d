"""Taking due rows in batches, so that one bad row never holds up the rest."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from billing.collection.locks import locked

logger = logging.getLogger(__name__)

BATCH = 200
# A taken row falls due again after this, in case its worker dies.
LEASE = timedelta(minutes=2)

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
