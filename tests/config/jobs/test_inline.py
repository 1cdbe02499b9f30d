from datetime import timedelta

import pytest

from config.core import clock
from config.jobs import inline
from config.jobs.queues import Queue
from config.jobs.registry import BatchTask
from tests.config.jobs.agenda import Agenda


@pytest.fixture
def use(monkeypatch):
    return lambda *chosen: monkeypatch.setattr(inline, "all_tasks", lambda: chosen)


def test_the_test_clock_does_each_piece_at_its_own_time(now, use):
    times = [now + timedelta(hours=hours) for hours in (1, 5, 24, 25)]
    agenda = Agenda(*times)
    use(agenda.task)
    inline.run_until(times[2])
    assert agenda.done_at == times[:3]
    assert clock.now() == times[2]


def test_a_queue_runs_only_its_own_tasks(now, use):
    use(Agenda(now, now).task, Agenda(now, queue=Queue.DELIVERY).task)
    assert inline.run_due(Queue.MONEY) == 2
    assert inline.run_due() == 1


def test_a_failing_task_is_reported_after_the_others_finish(now, use):
    agenda = Agenda(now, now, now)
    use(BatchTask(lambda now: 1 // 0, Queue.MONEY), agenda.task)
    with pytest.raises(ZeroDivisionError):
        inline.run_due()
    assert agenda.due == []
