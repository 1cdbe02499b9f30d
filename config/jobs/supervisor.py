"""Runs one queue on this host: its dispatcher, its django-q2 cluster and its heartbeat."""

import logging
import signal
import time
from contextlib import suppress

from django.db import Error, connection

from config.core import clock
from config.jobs import shutdown
from config.jobs.cluster import ClusterProcess
from config.jobs.dispatcher import Dispatcher
from config.jobs.heartbeats import beat
from config.jobs.outages import note_running
from config.jobs.queues import Queue

logger = logging.getLogger(__name__)

# The pause between dispatches, when idle and when there is work. One task often makes work for
# the next.
IDLE_SECONDS = 1.0
BUSY_SECONDS = 0.25
BEAT_SECONDS = 10
# The cluster is stalled once this many dispatches have found tasks waiting and its workers idle.
STALLED_AFTER = 6
# Each replacement is given twice as long, up to this, so that a slow host still gets one started.
MOST_PATIENCE = 240


class Supervisor:
    """Dispatches until SIGTERM or Ctrl-C, and replaces the cluster if it dies or stalls.

    django-q2 replaces a dead worker itself, but stalls in two ways. A worker that is killed while
    it waits for a task keeps the lock that the others need to get one. And after a database error
    the cluster takes no task for ten seconds.
    """

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.dispatcher = Dispatcher(queue)
        self.cluster = ClusterProcess()
        self._is_stopping = False
        self._idle_dispatches, self._patience = 0, STALLED_AFTER
        self._next_beat = 0.0
        self._was_failing = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._request_stop)
        signal.signal(signal.SIGINT, self._request_stop)
        self.cluster.start()
        try:
            while not self._is_stopping:
                time.sleep(self._step())
        finally:
            self.cluster.stop()

    def _request_stop(self, *_signal: object) -> None:
        self._is_stopping = True
        shutdown.request()

    def _step(self) -> float:
        """Dispatches once, and returns how many seconds to pause."""
        try:
            self.dispatcher.dispatch()
        except Exception:
            logger.exception("The %s queue's dispatcher will try again", self.queue)
            # Connecting afresh is how the dispatcher outlives a database restart.
            connection.close()
            self._beat(failing=True)
            return IDLE_SECONDS
        has_progressed = self.cluster.has_progressed()
        # No heartbeat while tasks wait in vain, so that monitoring sees workers that hang.
        if has_progressed or not self.dispatcher.found_waiting:
            self._beat(failing=self.dispatcher.found_failing)
        is_working = has_progressed or self.cluster.is_busy
        self._replace_if_stalled(is_working)
        is_busy = is_working or self.dispatcher.found_work or self.dispatcher.found_waiting
        return BUSY_SECONDS if is_busy else IDLE_SECONDS

    def _replace_if_stalled(self, is_working: bool) -> None:
        if is_working:
            self._idle_dispatches, self._patience = 0, STALLED_AFTER
        elif self.dispatcher.found_waiting:
            self._idle_dispatches += 1
        is_broken = self._idle_dispatches >= self._patience or not self.cluster.is_alive
        if is_broken and not self._is_stopping:
            logger.warning("Replacing the %s queue's cluster, which takes no tasks", self.queue)
            self.cluster.kill()
            self.cluster.start()
            self._idle_dispatches, self._patience = 0, min(2 * self._patience, MOST_PATIENCE)

    def _beat(self, *, failing: bool) -> None:
        if failing != self._was_failing or time.monotonic() >= self._next_beat:
            with suppress(Error):
                beat(self.queue, failing=failing)
                if self.queue == Queue.MONEY and not failing:
                    note_running(clock.now())
                self._was_failing, self._next_beat = failing, time.monotonic() + BEAT_SECONDS
