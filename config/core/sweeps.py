"""The due times in our tables are the schedule. A sweep works one kind of them off in batches.

Each app lists its sweeps as `SWEEPS` in its `jobs` module. Repeating a sweep, or running it
beside itself, is harmless.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db.models import QuerySet
from django.utils.module_loading import module_has_submodule

from config.core import clock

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


def earliest(rows: QuerySet[Any], field: str) -> Callable[[], datetime | None]:
    times = rows.filter(**{f"{field}__isnull": False}).order_by(field).values_list(field, flat=True)
    return lambda: times.first()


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
    for sweep in all_sweeps():
        if lane in (None, sweep.lane):
            try:
                done += sweep.run(clock.now())
            except Exception as error:
                logger.exception("Sweep %s failed", sweep.name)
                failures.append(error)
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
        now = clock.now()
        if now >= target:
            return
        ahead = [due for sweep in all_sweeps() if (due := sweep.next_due()) and due > now]
        clock.set_test_clock(min([*ahead, target]))
