"""An upgraded database is built like a fresh one, and released migrations never change."""

import pytest

from tests.hosts import ROOT
from tests.upgrade import releases
from tests.upgrade.database import SCHEMA, scratch_database

# What `migrate` puts into tables, without the ids and times that differ between installations.
INSTALLED_ROWS = {
    "error codes": "SELECT provider, code FROM billing_errorcode",
    # Administrators have every permission, also those that Django keeps under a model's old name.
    "permissions of roles": """
        SELECT auth_group.name, codename FROM auth_group_permissions
        JOIN auth_group ON auth_group.id = group_id
        JOIN auth_permission ON auth_permission.id = permission_id
        WHERE auth_group.name <> 'administrator'
    """,
    "schedules": "SELECT name, func, cluster FROM django_q_schedule",
}


@pytest.fixture(scope="module")
def fresh(released):
    with scratch_database() as database:
        released.installation.with_todays_code(database).run("migrate")
        yield database


@pytest.mark.parametrize("kind", SCHEMA)
def test_the_schema_is_that_of_a_fresh_install(kind, migrated, fresh):
    expected = fresh.definitions(kind)
    assert expected
    assert migrated.definitions(kind) == expected


@pytest.mark.parametrize("kind", INSTALLED_ROWS)
def test_installed_rows_are_those_of_a_fresh_install(kind, migrated, fresh):
    assert set(migrated.query(INSTALLED_ROWS[kind])) == set(fresh.query(INSTALLED_ROWS[kind]))


def test_released_migrations_are_unchanged(release):
    released = releases.migration_files(release)
    assert "billing/migrations/0001_initial.py" in released
    changed = [
        path
        for path, content in released.items()
        if not (ROOT / path).exists() or (ROOT / path).read_bytes() != content
    ]
    assert changed == [], "Restore these, and put the change in a new migration."
