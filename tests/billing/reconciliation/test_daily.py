import pytest

from billing.models import ReconciliationRun, StatementDay
from billing.sandbox import controls
from config.core import sweeps
from notifications.models import Alert


@pytest.fixture
def books(books):
    books.reconcile_daily()
    return books


def runs():
    return [(run.day.day, run.source) for run in ReconciliationRun.objects.order_by("day")]


def test_missed_and_empty_days_are_caught_up(books):
    books.sale("c1")
    books.jump("01-12 10:00")
    controls.take_payment("SHOP1", 900)
    books.jump("01-14 10:00")
    sweeps.run_due()
    assert runs() == [(10, "download"), (11, "empty"), (12, "download")]
    books.until("01-16 11:00")
    assert runs()[3:] == [(13, "empty")]
    assert books.cases() == []


def test_a_late_statement_is_awaited_with_one_alert_and_no_case(books):
    books.sale("c1")
    books.until("01-11 09:00")
    controls.start_outage()
    books.until("01-13 09:00")
    assert runs() == []
    assert "could not be fetched" in StatementDay.objects.earliest("day").problem
    assert Alert.objects.filter(key__startswith="statement").count() == 1
    controls.end_outage()
    books.until("01-13 10:00")
    assert (runs(), books.cases()) == ([(10, "download")], [])
