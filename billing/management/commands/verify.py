from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection, transaction

from billing.reconciliation.invariants import find_breaches


class Command(BaseCommand):
    help = "Checks the promises on this database. Exits with 1 if any is broken."

    def handle(self, *args: Any, **options: Any) -> None:
        is_outermost = not connection.in_atomic_block
        with transaction.atomic(), connection.cursor() as cursor:
            if is_outermost:
                # One snapshot, so that workers running beside it raise no false alarm.
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            breaches = find_breaches()
        for breach in breaches:
            examples = ", ".join(breach.examples)
            self.stdout.write(f"Promise {breach.promise}: {breach.rule}: {examples}")
        if breaches:
            raise CommandError(f"Broken rules: {len(breaches)}.")
        self.stdout.write("All promises hold.")
