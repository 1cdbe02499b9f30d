from datetime import UTC, datetime

import pytest
from django.db import connection


@pytest.mark.django_db
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_times_come_back_as_they_were_sent(zone):
    sent = (datetime(2027, 2, 3, 4, 5, 6, 700, UTC), datetime(1900, 1, 1, tzinfo=UTC))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL TIME ZONE %s", [zone])
        cursor.execute("SELECT %s::timestamptz, ARRAY[%s::timestamptz]", sent)
        assert cursor.fetchone() == (sent[0], [sent[1]])
