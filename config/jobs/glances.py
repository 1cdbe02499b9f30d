"""One statement that tells which sweeps have work, so that an idle round costs almost nothing."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from django.db.models import QuerySet, Value

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Glance:
    """A query for one time: none of its rows has work before it. With no rows it gives None."""

    def __init__(self, times: QuerySet[Any, Any]) -> None:
        self.times = times[:1]

    def __call__(self) -> datetime | None:
        return next(iter(self.times.all()), None)


def earliest(rows: QuerySet[Any], field: str) -> Glance:
    timed = rows.filter(**{f"{field}__isnull": False})
    return Glance(timed.order_by(field).values_list(field, flat=True))


def any_of(rows: QuerySet[Any]) -> Glance:
    """For rows that may be work as soon as they exist."""
    return Glance(rows.annotate(since=Value(LONG_AGO)).values_list("since", flat=True))


@cache
def _statement(glances: tuple[Glance, ...]) -> str:
    # Values are written in, so that the prepared plan can use partial indexes.
    parts = [connection.ops.compose_sql(*each.times.query.sql_with_params()) for each in glances]  # type: ignore[attr-defined]
    columns = "".join(f", ({part.replace('%', '%%')})::timestamptz" for part in parts)
    return f"SELECT {'business_time' if settings.SANDBOX else ''}(%s::timestamptz){columns}"


def look(glances: Sequence[Glance]) -> tuple[datetime, dict[Glance, datetime | None]]:
    """Business time, and each glance's answer."""
    connection.ensure_connection()
    statement = _statement(tuple(glances))
    # Django's own cursors would not prepare the statement.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        [(now, *times)] = cursor.execute(statement, [datetime.now(UTC)]).fetchall()
    return now, dict(zip(glances, times, strict=True))
