from typing import Any

from django.core.management import BaseCommand

from config.jobs.inline import run_due
from config.jobs.workers import steady_clock


class Command(BaseCommand):
    help = "Does all work that is due now, then exits. Safe beside workers and beside itself."

    def handle(self, *args: Any, **options: Any) -> None:
        with steady_clock():
            self.stdout.write(f"Pieces of work done: {run_due()}")
