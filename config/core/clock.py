"""Business time. Entry points read it and pass it down."""

from datetime import UTC, datetime

from django.conf import settings
from django.db import connection

from config.core.models import TestClock


def now() -> datetime:
    wall = datetime.now(UTC)
    if not settings.SANDBOX:
        return wall
    with connection.cursor() as cursor:
        cursor.execute("SELECT business_time(%s)", [wall])
        reading: datetime = cursor.fetchone()[0]
    return reading


def set_test_clock(reading: datetime, *, ticking: bool = False) -> None:
    state = {"reading": reading, "set_at": datetime.now(UTC), "ticking": ticking}
    TestClock.objects.update_or_create(id=True, defaults=state)
