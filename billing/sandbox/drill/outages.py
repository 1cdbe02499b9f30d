"""When Tideover itself is down."""

from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from billing.sandbox.drill.fixtures import MONTH, START


class Outage(NamedTuple):
    starts_at: datetime
    ends_at: datetime


def outages_for(seed: int, months: int) -> list[Outage]:
    """One near each renewal. Only the last can be long, as that moves everyone's dates."""
    rng = Random(f"outages {seed}")
    outages = []
    for month in range(1, months + 1):
        is_long = month == months and seed % 2 == 0
        start = START + MONTH * month - timedelta(hours=rng.randint(0, 9 * 24 if is_long else 40))
        hours = rng.choice([72, 120, 240, 384] if is_long else [2, 6, 20])
        outages.append(Outage(start, start + timedelta(hours=hours)))
    return outages
