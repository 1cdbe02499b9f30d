"""Business time: wall time, or the sandbox's test clock. Entry points read it and pass it down."""

from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime

from django.conf import settings
from django.db import connection

from config.core.models import LastRun, TestClock
from config.db.locks import advisory_lock

LOCK = "business-time"


def now() -> datetime:
    wall = datetime.now(UTC)
    if not settings.SANDBOX:
        return wall
    with connection.cursor() as cursor:
        cursor.execute("SELECT business_time(%s)", [wall])
        reading: datetime = cursor.fetchone()[0]
    return reading


def steady() -> AbstractContextManager[object]:
    """Keeps the sandbox's test clock from being moved under work in progress."""
    return advisory_lock(LOCK, shared=True) if settings.SANDBOX else nullcontext()


def set_test_clock(reading: datetime, *, ticking: bool = False) -> None:
    state = {"reading": reading, "set_at": datetime.now(UTC), "ticking": ticking}
    if TestClock.objects.update_or_create(id=True, defaults=state)[1]:
        # So that a jump is an outage even before any work has run.
        LastRun.objects.get_or_create(defaults={"at": reading})
