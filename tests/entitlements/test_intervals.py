"""The gate's SQL and billing's calendar put a moment in the same refill interval."""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.test import override_settings
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from billing.pricing.calendar import refill_interval

HOURS = st.integers(0, 24 * 800).map(lambda hours: timedelta(hours=hours))
MONTH_END = datetime(2027, 1, 27, tzinfo=UTC)


@settings(
    derandomize=True,
    max_examples=300,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    anchor=st.integers(0, 24 * 6).map(lambda hours: MONTH_END + timedelta(hours=hours)),
    later=HOURS,
    refill=st.sampled_from(["day", "week", "month"]),
    zone=st.sampled_from(["Asia/Shanghai", "America/New_York", "UTC"]),
)
def test_they_agree(db, anchor, later, refill, zone):
    with override_settings(TIME_ZONE=zone), connection.cursor() as cursor:
        cursor.execute(
            "SELECT lower(span), upper(span) FROM gate_interval(%s, %s, %s, 1, %s, %s) span",
            [anchor, anchor, refill, anchor + later, zone],
        )
        start, end = cursor.fetchone()
        assert (start, end) == refill_interval(refill, anchor, anchor + later)
    assert start <= anchor + later < end
