"""The test clock."""

from datetime import datetime, timedelta

from django.apps import apps
from django.utils.translation import gettext_lazy as _

from config.core import clock
from config.core.errors import DomainError
from config.db.locks import advisory_lock
from config.jobs.inline import run_until

LONGEST_RUN = timedelta(days=5 * 366)
FIRST_RECORDS = ("billing.Customer", "billing.Plan", "entitlements.Resource", "sandbox.Trade")


def database_is_empty() -> bool:
    return not any(apps.get_model(name).objects.exists() for name in FIRST_RECORDS)


def move_clock(to: datetime, *, run: bool = True, ticking: bool = False) -> None:
    """Sets business time. It waits for running tasks, so that none sees time jump."""
    with advisory_lock(clock.LOCK):
        now = to if database_is_empty() else clock.now()
        if to < now:
            raise DomainError(
                _("The clock only moves forward, and it is %(now)s."),
                {"now": now.isoformat()},
                field="now",
            )
        if run and to > now + LONGEST_RUN:
            raise DomainError(_("One call runs at most five years."), field="now")
        if run:
            clock.set_test_clock(now)
            run_until(to)
        clock.set_test_clock(to, ticking=ticking)
