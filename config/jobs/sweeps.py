"""The due times in our tables are the schedule. A sweep works one kind of them off in batches.

Each app lists its sweeps as `SWEEPS` in its `jobs` module. Repeating a sweep, or running it
beside itself, is harmless.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from importlib import import_module

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from config.core import clock
from config.jobs.glances import LONG_AGO, Glance, look
from config.jobs.glances import earliest as earliest

logger = logging.getLogger(__name__)


class Lane(StrEnum):
    """Lanes run on separate workers, so a slow mail server never delays a charge."""

    MONEY = "money"
    DELIVERY = "delivery"
    BACKGROUND = "background"


@dataclass(frozen=True)
class Sweep:
    name: str
    # Works off one batch due by the given time, and says how many it took. Each row taken must
    # stop being due.
    run: Callable[[datetime], int]
    # The earliest business time with work, which the test clock stops at.
    next_due: Callable[[], datetime | None]
    lane: Lane = Lane.MONEY
    # With `next_due`, if that is a glance, these tell a round that it can skip the sweep.
    glances: tuple[Glance, ...] = ()

    @property
    def signs(self) -> tuple[Glance, ...]:
        own = (self.next_due,) if isinstance(self.next_due, Glance) else ()
        return own + self.glances


class Outlook:
    """Business time, and from when each sweep may have work."""

    def __init__(self, sweeps: Sequence[Sweep]) -> None:
        self.now, self._times = look([sign for sweep in sweeps for sign in sweep.signs])

    def _first_sign(self, sweep: Sweep) -> datetime | None:
        if not sweep.signs:
            return LONG_AGO
        return min(filter(None, map(self._times.get, sweep.signs)), default=None)

    def has_work(self, sweep: Sweep) -> bool:
        first = self._first_sign(sweep)
        return first is not None and first <= self.now

    def next_due(self, sweep: Sweep) -> datetime | None:
        if isinstance(sweep.next_due, Glance):
            return self._times[sweep.next_due]
        return self._first_sign(sweep) and sweep.next_due()


@cache
def all_sweeps() -> list[Sweep]:
    return [
        sweep
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "jobs")
        for sweep in import_module(f"{app.name}.jobs").SWEEPS
    ]


def run_round(lane: Lane | None = None) -> int:
    """One batch of each sweep. One that fails does not keep the others from running."""
    done = 0
    failures = []
    sweeps = [sweep for sweep in all_sweeps() if lane in (None, sweep.lane)]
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


def run_due(lane: Lane | None = None) -> int:
    total = 0
    while done := run_round(lane):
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
