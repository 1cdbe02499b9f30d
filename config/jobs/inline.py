"""Runs due tasks in this process, for `tideover run_due`, the test clock and tests."""

import logging
from datetime import datetime

from config.core import clock
from config.jobs.outages import note_idle_until, note_running
from config.jobs.queues import Queue
from config.jobs.registry import DueWork, all_tasks

logger = logging.getLogger(__name__)


def run_round(queue: Queue | None = None) -> int:
    """Runs one batch of each due task, and returns how many rows they took.

    A task that fails does not keep the others from running. Its error is raised once they are done.
    """
    if queue in (None, Queue.MONEY):
        note_running(clock.now())
    done = 0
    failures = []
    tasks = [task for task in all_tasks() if queue in (None, task.queue)]
    work = DueWork(tasks)
    for task in tasks:
        if work.may_be_due(task):
            try:
                done += task.run_batch(work.now)
            except Exception as error:
                logger.exception("Task %s failed", task.name)
                failures.append(error)
            work = DueWork(tasks)
    if failures and not done:
        raise failures[0]
    return done


def run_due(queue: Queue | None = None) -> int:
    """Runs rounds until nothing is due, and returns how many rows they took."""
    total = 0
    while done := run_round(queue):
        total += done
    return total


def run_until(target: datetime) -> None:
    """Moves the test clock to `target`, doing each piece of work at its own due time."""
    while True:
        run_due()
        work = DueWork(all_tasks())
        if work.now >= target:
            return
        ahead = [due for due in map(work.next_due, all_tasks()) if due and due > work.now]
        stop = min([*ahead, target])
        note_idle_until(stop)
        clock.set_test_clock(stop)
