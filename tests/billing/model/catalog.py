"""What a run sells, and the calendar that it is sold on."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction

SECOND, MINUTE, DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)
# Overage costs a plan's `unit_price` up to this many units of it in a period, then half.
FIRST_TIER = 500
CAP = 600


@dataclass(frozen=True)
class Plan:
    code: str
    price: int
    tokens: int
    unit_price: str
    refill: str | None
    months: int = 1

    def has_calendar_of(self, other):
        return (self.months, self.refill) == (other.months, other.refill)

    def cost(self, units, after):
        """The exact price of overage that follows `after` units in the same period."""
        dear = max(0, min(units, FIRST_TIER - after))
        return Fraction(self.unit_price) * (dear + Fraction(units - dear, 2))


@dataclass(frozen=True)
class Catalog:
    refill: str | None = None
    trial_days: int = 0
    intro_price: int | None = None
    metered: bool = False
    bill_after_units: int | None = None

    @property
    def plans(self):
        plans = [
            Plan("free", 0, 100, "0.5", self.refill),
            Plan("basic", 2000, 400, "0.42", self.refill),
            Plan("plus", 5000, 1000, "0.3", self.refill),
            Plan("max", 8000, 4000, "0.14", self.refill),
            Plan("other", 9000, 700, "0.2", "week" if self.refill == "day" else "day"),
            Plan("yearly", 38800, 1500, "0.1", self.refill, months=12),
        ]
        return {plan.code: plan for plan in plans}


def months_after(anchor, months):
    year, month = divmod(anchor.year * 12 + anchor.month - 1 + months, 12)
    day = min(anchor.day, monthrange(year, month + 1)[1])
    return anchor.replace(year=year, month=month + 1, day=day)


def next_anniversary(anchor, after, months=1):
    """The anchor's day, so many months after the last one that is not later than `after`."""
    passed = 0
    while months_after(anchor, passed + 1) <= after:
        passed += 1
    return months_after(anchor, passed + months)


def ratio(part, whole):
    return Fraction(part // SECOND, whole // SECOND)
