"""Graduated unit prices, in exact arithmetic."""

from collections.abc import Iterator, Sequence
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from math import floor
from typing import NamedTuple, TypedDict

from config.api.fields import MAX_INT64

EXACT = Context(prec=60, traps=[Inexact])


class Tier(TypedDict):
    up_to: int | None
    unit_amount: str


class Slice(NamedTuple):
    """Units that share one price."""

    quantity: int
    unit_amount: str

    @property
    def cost(self) -> Decimal:
        return EXACT.multiply(Decimal(self.unit_amount), self.quantity)


def slices(tiers: Sequence[Tier], before: int, quantity: int) -> Iterator[Slice]:
    """Prices the units that follow the period's first `before`."""
    start, end = before, before + quantity
    for tier in tiers:
        stop = min(end, tier["up_to"] or end)
        if stop > start:
            yield Slice(stop - start, tier["unit_amount"])
            start = stop


def round_half_up(amount: Fraction) -> int:
    return floor(amount + Fraction(1, 2))


def units_within(tiers: Sequence[Tier], amount: int | Fraction) -> int:
    """The most units of a period that cost no more than the amount."""
    units, left = 0, Fraction(amount)
    for part in slices(tiers, 0, MAX_INT64):
        if Fraction(part.cost) > left:
            return units + left // Fraction(part.unit_amount)
        units += part.quantity
        left -= Fraction(part.cost)
    return units
