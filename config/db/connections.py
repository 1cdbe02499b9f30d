"""Tunes each new database connection."""

from datetime import UTC, datetime

from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.abc import Buffer
from psycopg.adapt import Loader


class _TimeLoader(Loader):
    """Parses timestamps. Django's own loader uses a regular expression, and is ten times slower."""

    # Django leaves a loader in place if this is the connection's zone.
    timezone = UTC

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


def tune_connection(connection: BaseDatabaseWrapper, **_signal: object) -> None:
    connection.connection.adapters.register_loader("timestamptz", _TimeLoader)
    # On large tables PostgreSQL would spend seconds compiling a report that runs in less than one.
    connection.connection.execute("SET jit = off", prepare=False)
