"""PostgreSQL advisory locks, taken by name. They vanish with their connection."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connection


def _call(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [name])
        return cursor.fetchone()[0] is not False


@contextmanager
def advisory_lock(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Holds a lock across transactions. Yields whether it is held: always so when waiting."""
    suffix = "_shared" if shared else ""
    held = _call(f"pg_{'' if wait else 'try_'}advisory_lock{suffix}", name)
    try:
        yield held
    finally:
        if held:
            try:
                _call(f"pg_advisory_unlock{suffix}", name)
            except Error:
                # Hanging up releases it too, and leaves the first error in view.
                connection.close()


def lock_until_commit(name: str) -> None:
    _call("pg_advisory_xact_lock", name)
