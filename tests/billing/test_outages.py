"""Noticing that Tideover was down, and telling staff."""

import pytest
from django.core.management import call_command

from config.core.models import Outage
from config.jobs import inline
from notifications.models import Alert
from tests.billing.shop import at


def outages():
    return list(Outage.objects.order_by("id").values_list("started_at", "ended_at"))


@pytest.mark.parametrize("resume", ["run_due", "the test clock"])
def test_staff_are_alerted_once_to_a_gap(shop, resume):
    shop.adopt()
    shop.post("test/clock", now=at("02-01 12:00").isoformat())
    shop.post("test/clock", now=at("02-17 12:00").isoformat(), run=False)
    if resume == "run_due":
        call_command("run_due")
        call_command("run_due")
    else:
        shop.post("test/clock", now=at("02-18 12:00").isoformat())

    assert outages() == [(at("02-01 12:00"), at("02-17 12:00"))]
    (alert,) = Alert.objects.all()
    assert alert.subject == "Billing was down"
    assert "from 2027-02-01T12:00+08:00 to 2027-02-17T12:00+08:00" in alert.body


def test_months_with_nothing_to_do_are_no_outage(shop):
    shop.post("test/clock", now=at("06-01 12:00").isoformat())
    shop.adopt(start=at("05-03 12:00"), end=at("06-03 12:00"))
    shop.wait(days=60)
    assert (outages(), Alert.objects.count()) == ([], 0)


def test_setting_the_clock_of_an_empty_sandbox_is_no_outage(api):
    api.post("/api/v1/test/clock", {"now": at("06-01 12:00").isoformat(), "run": False})
    inline.run_due()
    assert outages() == []


def test_a_restart_is_no_outage(shop):
    shop.jump("01-10 15:00")
    inline.run_due()
    assert outages() == []
