import pydoc
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone
from django_q.models import Failure, OrmQ

from config.jobs import dispatcher
from config.jobs.queues import Queue
from config.jobs.registry import BatchTask, all_tasks
from tests.config.jobs.agenda import Agenda


@pytest.fixture
def dispatcher_of(monkeypatch, settings):
    settings.QUEUE_WORKERS = {"money": 2}

    def make(*tasks):
        monkeypatch.setattr(dispatcher, "all_tasks", lambda: tasks)
        return dispatcher.Dispatcher(Queue.MONEY)

    return make


def queued():
    return [row.name() for row in OrmQ.objects.filter(key="money").order_by("id")]


def fail(task, *, times, seconds_ago):
    when = timezone.now() - timedelta(seconds=seconds_ago)
    for _ in range(times):
        Failure.objects.create(
            id=uuid4().hex,
            func=task.path,
            cluster="money",
            success=False,
            started=when,
            stopped=when,
        )


def test_a_worker_can_import_every_task_and_a_reader_learn_what_it_does():
    assert {task.queue for task in all_tasks()} == set(Queue)
    for task in all_tasks():
        assert pydoc.locate(task.path) is task
        assert task.function.__doc__, task.path


def test_nothing_is_queued_for_future_stopped_or_other_queues_work(now, dispatcher_of):
    future = Agenda(now + timedelta(seconds=1))
    stopped = Agenda(now, unless=lambda: True)
    dispatcher_of(future.task, stopped.task, Agenda(now, queue=Queue.DELIVERY).task).dispatch()
    assert not OrmQ.objects.exists()


def test_the_queue_does_not_grow_while_no_worker_takes_from_it(now, dispatcher_of):
    money = dispatcher_of(Agenda(now, name="charge").task)
    for _ in range(20):
        money.dispatch()
    assert queued() == ["charge", "charge"]


def test_new_work_joins_the_queue_before_a_backlog_gets_another_turn(now, dispatcher_of):
    refunds = Agenda(name="refund")
    money = dispatcher_of(Agenda(now, name="charge").task, refunds.task)
    money.dispatch()
    OrmQ.objects.earliest("id").delete()
    refunds.due.append(now)
    money.dispatch()
    assert queued() == ["charge", "refund"]


def test_a_task_that_a_dead_worker_took_is_queued_again(now, dispatcher_of):
    money = dispatcher_of(Agenda(now).task)
    money.dispatch()
    while money.broker.queue_size():
        money.broker.dequeue()
    money.dispatch()
    assert money.broker.queue_size() == 2


@pytest.mark.parametrize(("failures", "wait"), [(1, 1), (4, 8), (30, 60)])
def test_a_failing_task_waits_longer_each_time_and_alone(now, dispatcher_of, failures, wait):
    broken, sound = Agenda(now, name="broken").task, Agenda(now, name="sound").task
    money = dispatcher_of(broken, sound)
    fail(broken, times=failures, seconds_ago=wait * 0.2)
    money.dispatch()
    assert set(queued()) == {"sound"}
    assert money.found_failing

    Failure.objects.update(stopped=timezone.now() - timedelta(seconds=wait))
    money.dispatch()
    assert set(queued()) == {"sound", "broken"}


def test_a_task_that_has_stopped_failing_is_not_reported(now, dispatcher_of):
    task = Agenda(now).task
    money = dispatcher_of(task)
    fail(task, times=30, seconds_ago=75)
    money.dispatch()
    assert not money.found_failing


def test_a_broken_due_check_holds_up_no_other_task(now, dispatcher_of):
    broken = BatchTask(lambda now: 0, Queue.MONEY, next_due=lambda: 1 // 0)
    dispatcher_of(broken, Agenda(now, name="sound").task).dispatch()
    assert "sound" in queued()
