"""The due times in our tables are the schedule. A sweep works one kind of them off in batches.

Each app lists its sweeps as `SWEEPS` in its `jobs` module. Repeating a sweep, or running it
beside itself, is harmless.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import import_module

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from config.jobs.glances import LONG_AGO, Glance, look
from config.jobs.glances import earliest as earliest
from config.jobs.queues import Queue


@dataclass(frozen=True)
class Sweep:
    name: str
    # Works off one batch due by the given time, and says how many it took. Each row taken must
    # stop being due.
    run: Callable[[datetime], int]
    # The earliest business time with work, which the test clock stops at.
    next_due: Callable[[], datetime | None]
    queue: Queue = Queue.MONEY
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
