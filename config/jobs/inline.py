"""Runs due tasks in this process, for `tideover run_due`, the test clock and tests."""

import logging
from datetime import datetime

from config.core import clock
from config.jobs.queues import Queue
from config.jobs.sweeps import Outlook, all_sweeps

logger = logging.getLogger(__name__)


def run_round(queue: Queue | None = None) -> int:
    """One batch of each sweep. One that fails does not keep the others from running."""
    done = 0
    failures = []
    sweeps = [sweep for sweep in all_sweeps() if queue in (None, sweep.queue)]
    outlook = Outlook(sweeps)
    for sweep in sweeps:
        if outlook.has_work(sweep):
            try:
                done += sweep.run(outlook.now)
            except Exception as error:
                logger.exception("Sweep %s failed", sweep.name)
                failures.append(error)
            outlook = Outlook(sweeps)
    if failures and not done:
        raise failures[0]
    return done


def run_due(queue: Queue | None = None) -> int:
    total = 0
    while done := run_round(queue):
        total += done
    return total


def run_until(target: datetime) -> None:
    """Moves the test clock to `target`, doing each piece of work at its own due time."""
    while True:
        run_due()
        outlook = Outlook(all_sweeps())
        if outlook.now >= target:
            return
        ahead = [due for due in map(outlook.next_due, all_sweeps()) if due and due > outlook.now]
        clock.set_test_clock(min([*ahead, target]))
