"""Puts due tasks on a django-q2 queue.

django-q2's scheduler repeats once a minute at best, and due work should start within seconds.
"""

import logging
from datetime import timedelta
from itertools import cycle, islice

from django.conf import settings
from django.utils import timezone
from django_q.brokers import get_broker
from django_q.tasks import async_task

from config.jobs.failures import retry_times
from config.jobs.queues import Queue
from config.jobs.registry import BatchTask, DueWork, all_tasks

logger = logging.getLogger(__name__)

# Time for a retry to run and fail again, so that a broken task never looks fixed in between.
RETRY_MARGIN = timedelta(seconds=10)


class Dispatcher:
    """Queues each due task once, and again only after the queue has emptied.

    So tasks take turns, and the queue stays short however long its workers are down. Every host
    has a dispatcher for each queue. They need no lock, since a duplicate task is harmless.
    """

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.tasks = [task for task in all_tasks() if task.queue == queue]
        self.broker = get_broker(queue.value)
        self._queued: set[BatchTask] = set()
        # What the last `dispatch` found.
        self.found_work = False
        self.found_waiting = False
        self.found_failing = False

    def dispatch(self) -> None:
        due = self._due_tasks()
        self.found_work = bool(due)
        self.found_waiting = self.broker.queue_size() > 0
        if self.found_waiting:
            due = [task for task in due if task not in self._queued]
        else:
            self._queued.clear()
            # At least one for each worker, so that they all share a backlog.
            due = list(islice(cycle(due), max(len(due), settings.QUEUE_WORKERS[self.queue])))
        for task in due:
            async_task(task.path, task_name=task.name, cluster=self.queue.value)
            self._queued.add(task)

    def _due_tasks(self) -> list[BatchTask]:
        """The tasks that have work, without those that are backing off."""
        work, retry_at, now = DueWork(self.tasks), retry_times(self.queue), timezone.now()
        self.found_failing = any(now < time + RETRY_MARGIN for time in retry_at.values())
        ready = [task for task in self.tasks if retry_at.get(task.path, now) <= now]
        return [task for task in ready if _is_due(work, task)]


def _is_due(work: DueWork, task: BatchTask) -> bool:
    """A task whose own check fails counts as due, and does not hold up the others."""
    try:
        return work.is_due(task)
    except Exception:
        logger.exception("Cannot tell whether %s is due", task.name)
        return True
