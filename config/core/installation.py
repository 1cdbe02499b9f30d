"""Checks that this process may use the database: its mode, and whether it is migrated."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from config.core.models import Installation
from config.db.locks import advisory_lock
from config.settings.environment import TIDEOVER_MODE


def installation() -> Installation:
    """Returns the database's one Installation row, creating it on first use."""
    return Installation.objects.get_or_create(defaults={"mode": settings.TIDEOVER_MODE})[0]


def refuse_other_mode(connection: Any, **_: Any) -> None:
    """Refuses a database that was set up in the other mode, sandbox or live.

    It runs on every new connection, so no process can mix simulated and real money.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('core_installation')")
        if cursor.fetchone()[0] is None:
            return
        cursor.execute("SELECT mode FROM core_installation WHERE mode <> %s", [TIDEOVER_MODE])
        other = cursor.fetchone()
    if other:
        connection.close()
        raise ImproperlyConfigured(
            f"TIDEOVER_MODE: This database was set up in {other[0]} mode and refuses "
            f"{TIDEOVER_MODE}. Set TIDEOVER_MODE={other[0]}, or name another database with "
            "DATABASE_URL or TIDEOVER_HOME."
        )


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_tables() -> None:
    """Sets up an empty database. Upgrading one that is in use is the operator's decision."""
    with advisory_lock("migrate"):
        if "core_installation" not in connection.introspection.table_names():
            call_command("migrate", verbosity=0)
        elif has_pending_migrations():
            raise ImproperlyConfigured(
                "The database is older than this version of Tideover. Run: tideover migrate"
            )
