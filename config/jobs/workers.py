"""How django-q2 runs the sweeps.

Its scheduler repeats once a minute at best, so the broker keeps every worker supplied with
shifts instead. A shift takes a vacant post in some lane and runs that lane's rounds for a minute.
Shifts never enter the database: a crash leaves nothing to redeliver or clean up.
"""

import fcntl
import gc
import logging
import multiprocessing
import os
import signal
import tempfile
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.signing import SignedPackage

from config.core.ids import new_id
from config.core.request_id import current_request_id
from config.db.locks import advisory_lock
from config.jobs.heartbeats import beat
from config.jobs.inline import run_round
from config.jobs.queues import Queue

logger = logging.getLogger(__name__)

SHIFT_SECONDS = 60
IDLE_SECONDS = 1.0
BEAT_SECONDS = 10
# A batch keeps tens of thousands of objects alive, which the default of 700 scans again and again.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def steady_clock() -> AbstractContextManager[Any]:
    """Keeps the sandbox's test clock from moving under work in progress."""
    return advisory_lock("business-time", shared=True) if settings.SANDBOX else nullcontext()


class ShiftBroker(ORM):
    """Made once per cluster, before it forks, so that its workers share `roster` and `openings`."""

    roster: Any = None
    openings: Any = None

    def ping(self) -> bool:
        # A lock on byte N of this file holds post N, and vanishes with its process.
        ShiftBroker.roster = tempfile.TemporaryFile()  # noqa: SIM115
        # Shifts are queued ahead of need. A worker killed while waiting on an empty queue would
        # take that queue's lock with it.
        ShiftBroker.openings = multiprocessing.Semaphore(len(settings.WORKER_POSTS))
        # A SIGTERM to the whole process group must spare the sentinel, which this runs in: its
        # parent would wait for ever to tell it to stop.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        return True

    def dequeue(self) -> list[tuple[Any, str]]:
        if self.openings.acquire(block=False):
            shift = {"id": new_id("shift"), "name": "shift", "started": timezone.now()}
            call = {"func": f"{__name__}.take_shift", "args": (os.getpid(),), "kwargs": {}}
            return [(None, SignedPackage.dumps({**shift, **call, "save": False}))]
        try:
            return super().dequeue() or []  # type: ignore[no-untyped-call]
        except Error:
            connection.close()
            time.sleep(IDLE_SECONDS)
            return []


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def take_shift(broker_pid: int) -> None:
    ShiftBroker.openings.release()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    for post, lane in enumerate(settings.WORKER_POSTS):
        try:
            fcntl.lockf(ShiftBroker.roster, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, post)
        except OSError:
            continue
        try:
            return _work(Queue(lane), broker_pid)
        finally:
            fcntl.lockf(ShiftBroker.roster, fcntl.LOCK_UN, 1, post)


def _work(lane: Queue, broker_pid: int) -> None:
    end = time.monotonic() + SHIFT_SECONDS
    next_beat = 0.0
    # A cluster that is asked to stop ends its broker's process first.
    while time.monotonic() < end and _is_running(broker_pid):
        done = attempt_round(lane)
        if done is None or time.monotonic() >= next_beat:
            next_beat = time.monotonic() + BEAT_SECONDS
            with suppress(Error):
                beat(lane, failing=done is None)
        if not done:
            time.sleep(IDLE_SECONDS)


def attempt_round(lane: Queue) -> int | None:
    """How much was done, or None if the round failed."""
    current_request_id.set(new_id("job"))
    try:
        with steady_clock():
            return run_round(lane)
    except Exception as error:
        logger.error("The %s lane will try again after %r", lane, error)
        # The next round connects afresh, which is how workers outlive a database restart.
        connection.close()
        return None
