"""Databases that last for one drill, on the configured server."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from psycopg.errors import InsufficientPrivilege


@contextmanager
def scratch_database() -> Iterator[None]:
    """Points this process at a new, migrated database, and drops it afterwards."""
    with _new_database("template0"):
        call_command("migrate", verbosity=0)
        yield


@contextmanager
def scratch_copy() -> Iterator[None]:
    """Points this process at a copy of the `scratch_database`, which saves migrating again."""
    with _new_database(connection.settings_dict["NAME"]):
        yield


@contextmanager
def _new_database(template: str) -> Iterator[None]:
    name, before = f"tideover_drill_{secrets.token_hex(6)}", connection.settings_dict["NAME"]
    connection.close()
    _administer(f"CREATE DATABASE {name} TEMPLATE {template} ENCODING 'UTF8'")
    connection.settings_dict["NAME"] = name
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = before
        _administer(f"DROP DATABASE {name} WITH (FORCE)")


def _administer(statement: str) -> None:
    """Runs SQL without Django, which refuses to connect to a live database in sandbox mode."""
    try:
        with psycopg.connect(**connection.get_connection_params(), autocommit=True) as server:
            server.execute(statement)
    except InsufficientPrivilege:
        raise ImproperlyConfigured(
            "DATABASE_URL: The drill needs a role that may create databases. "
            "Unset it to use a temporary PostgreSQL."
        ) from None
    except psycopg.OperationalError as error:
        raise OperationalError(error) from error
