"""Runs a django-q2 cluster in a process group of its own, which can be stopped or replaced."""

import fcntl
import gc
import io
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import connection
from django_q.cluster import Cluster
from django_q.signals import post_execute_in_worker, pre_execute

from config.jobs import shutdown
from config.jobs.failures import mask_failure

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1
# How long an idle cluster gets to save its last results and exit.
EXIT_SECONDS = 3
# A batch keeps tens of thousands of objects alive, which the default of 700 scans again and again.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class LoggedStream(io.StringIO):
    """Logs what is written to it. multiprocessing would print a crash as plain, unmasked text."""

    def flush(self) -> None:
        if text := self.getvalue().strip():
            logger.error("%s", text)
        self.seek(0)
        self.truncate()


class ClusterProcess:
    """The cluster that Q_CLUSTER_NAME names. Forking it from here takes a fraction of a second."""

    def __init__(self) -> None:
        # A worker holds a shared lock on this file during a task. It vanishes with the worker.
        self._busy_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._has_started_task = multiprocessing.RawValue("b")
        self._process: multiprocessing.process.BaseProcess

    def start(self) -> None:
        shutdown.reset()
        # Forked processes must not share a connection.
        connection.close()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._run, args=[os.getpid()]
        )
        self._process.start()

    def stop(self) -> None:
        """Lets the workers finish the batches in hand, and waits for them."""
        shutdown.request()
        self._process.join()
        self.kill()

    def kill(self) -> None:
        assert self._process.pid
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    @property
    def is_busy(self) -> bool:
        """Whether any worker is running a task."""
        try:
            fcntl.lockf(self._busy_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
        fcntl.lockf(self._busy_file, fcntl.LOCK_UN)
        return False

    def has_progressed(self) -> bool:
        """Whether a worker has started a task since this was last asked."""
        has_started, self._has_started_task.value = self._has_started_task.value, False
        return bool(has_started)

    def _run(self, parent_pid: int) -> None:
        # A signal to our parent's group would kill workers in the middle of a charge.
        os.setsid()
        sys.stderr = LoggedStream()
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        pre_execute.connect(self._task_started)
        post_execute_in_worker.connect(self._task_ended)
        post_execute_in_worker.connect(mask_failure)
        cluster = Cluster()
        signal.signal(signal.SIGTERM, lambda *_: shutdown.request())
        cluster.start()
        sentinel: Any = cluster.sentinel
        while os.getppid() == parent_pid and sentinel.is_alive() and not shutdown.is_requested():
            time.sleep(POLL_SECONDS)
        self._exit(cluster)

    def _exit(self, cluster: Cluster) -> None:
        """Stops the cluster, and kills what is left: `Cluster.stop` hangs on a stalled one."""
        shutdown.request()
        stopping = Thread(target=cluster.stop, daemon=True)
        stopping.start()
        deadline = time.monotonic() + settings.STOP_SECONDS - EXIT_SECONDS
        while self.is_busy and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        stopping.join(EXIT_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    def _task_started(self, **_signal: object) -> None:
        fcntl.lockf(self._busy_file, fcntl.LOCK_SH)
        self._has_started_task.value = True

    def _task_ended(self, **_signal: object) -> None:
        fcntl.lockf(self._busy_file, fcntl.LOCK_UN)
