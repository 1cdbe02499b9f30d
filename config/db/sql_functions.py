"""Installs the CREATE OR REPLACE statements in each app's `sql/` after every `migrate`.

A function that is renamed or removed there must be dropped by a migration.
"""

from pathlib import Path
from typing import Any

from django.apps import AppConfig
from django.db import connections


def install_sql_functions(app_config: AppConfig, using: str, **_: Any) -> None:
    with connections[using].cursor() as cursor:
        for script in sorted(Path(app_config.path, "sql").glob("*.sql")):
            cursor.execute(script.read_text(encoding="utf-8"))
