from datetime import timedelta

import pytest
from django.utils import timezone

from config.core import clock
from config.core.jobs import forget_old_replies
from config.core.models import StoredReply
from config.jobs import inline
from config.jobs.queues import Queue
from config.jobs.sweeps import Sweep


class Agenda:
    """A sweep over a list of due times, which notes when each was done."""

    def __init__(self, *due, queue=Queue.MONEY):
        self.due, self.done_at = sorted(due), []
        self.sweep = Sweep("agenda", self.run, lambda: min(self.due, default=None), queue)

    def run(self, now):
        if not self.due or self.due[0] > now:
            return 0
        self.due.pop(0)
        self.done_at.append(now)
        return 1


@pytest.fixture
def use(monkeypatch):
    return lambda *chosen: monkeypatch.setattr(inline, "all_sweeps", lambda: chosen)


def test_the_test_clock_does_each_piece_at_its_own_time(now, use):
    times = [now + timedelta(hours=hours) for hours in (1, 5, 24, 25)]
    agenda = Agenda(*times)
    use(agenda.sweep)
    inline.run_until(times[2])
    assert (agenda.done_at, clock.now()) == (times[:3], times[2])


def test_a_lane_runs_only_its_own_sweeps(now, use):
    use(Agenda(now, now).sweep, Agenda(now, queue=Queue.DELIVERY).sweep)
    assert (inline.run_due(Queue.MONEY), inline.run_due()) == (2, 1)


def test_a_failing_sweep_is_reported_after_the_others_finish(now, use):
    agenda = Agenda(now, now, now)
    use(Sweep("broken", lambda now: 1 // 0, lambda: None), agenda.sweep)
    with pytest.raises(ZeroDivisionError):
        inline.run_due()
    assert agenda.due == []


def test_replies_are_kept_for_thirty_days_of_wall_time(now):
    for days in (29, 31):
        created_at = timezone.now() - timedelta(days=days)
        StoredReply.objects.create(key=days, status=200, created_at=created_at)
    assert forget_old_replies(now + timedelta(days=365)) == 1
    assert StoredReply.objects.get().key == "29"
