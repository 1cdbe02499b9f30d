"""How much of what was kept of a bill is earned by some time."""

from collections.abc import Sequence
from datetime import datetime
from fractions import Fraction

from billing.models import ServiceFact
from billing.pricing.quotes import share_out
from billing.pricing.tiers import round_half_up


def deferred(
    facts: Sequence[ServiceFact], kept: int, at: datetime, ends_at: datetime | None
) -> int:
    """The part of a bill's money that is not earned at a time, given the subscription's end.

    Each fact is earned evenly, and at once when service ends early. Money kept beyond the facts
    that stood at that time is due to be returned, and is never earned.
    """
    standing = [fact for fact in facts if _stood_at(fact, facts, at)]
    shares = share_out(standing, kept)
    unearned = Fraction(kept - sum(shares.values()))
    if ends_at is None or at <= ends_at:
        unearned += sum(shares[fact.id] * _share_left(fact, at) for fact in standing)
    return round_half_up(unearned)


def _stood_at(fact: ServiceFact, facts: Sequence[ServiceFact], at: datetime) -> bool:
    """A fact that replaces another counts only from then."""
    is_original = fact.created_at == min(each.created_at for each in facts)
    return (is_original or fact.created_at < at) and not (
        fact.released_at and fact.released_at < at
    )


def _share_left(fact: ServiceFact, at: datetime) -> Fraction:
    if at >= fact.ends_at:
        return Fraction(0)
    tick = at.resolution
    left = fact.ends_at - max(at, fact.starts_at)
    return Fraction(left // tick, max((fact.ends_at - fact.starts_at) // tick, 1))
