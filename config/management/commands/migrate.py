from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from config.core.installation import installation, refuse_other_mode
from config.db.locks import advisory_lock


class Command(migrate.Command):
    help = "Brings the database up to date. Hosts that start together take turns."

    def handle(self, *args: Any, **options: Any) -> None:
        with advisory_lock("migrate"):
            # The host ahead of us may just have claimed an empty database.
            refuse_other_mode(connection)
            super().handle(*args, **options)
            if "core_installation" in connection.introspection.table_names():
                installation()
