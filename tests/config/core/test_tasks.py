from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone
from django_q.models import Failure

from config.core import clock, tasks
from config.core.models import StoredReply


def test_replies_are_kept_for_thirty_days_of_wall_time(now):
    for days in (29, 31):
        created_at = timezone.now() - timedelta(days=days)
        StoredReply.objects.create(key=days, status=200, created_at=created_at)
    clock.set_test_clock(now + timedelta(days=365))
    assert tasks.delete_old_replies() == 1
    assert StoredReply.objects.get().key == "29"


def test_only_the_newest_failures_are_kept(db, monkeypatch):
    monkeypatch.setattr(tasks, "FAILURES_KEPT", 2)
    for days in (3, 1, 4, 2):
        when = timezone.now() - timedelta(days=days)
        Failure.objects.create(id=days, success=False, started=when, stopped=when)
    tasks.delete_old_failures()
    assert set(Failure.objects.values_list("id", flat=True)) == {"1", "2"}


def test_only_expired_sessions_are_deleted(db):
    for key, days in (("expired", -1), ("current", 1)):
        Session.objects.create(session_key=key, expire_date=timezone.now() + timedelta(days=days))
    tasks.delete_expired_sessions()
    assert Session.objects.get().session_key == "current"
