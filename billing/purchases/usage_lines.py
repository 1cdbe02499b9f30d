"""The lines of usage bills.

Each is rounded as part of its period's running total, so small bills add up to what one would be.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from billing.models import Subscription
from billing.pricing.overage import Overage
from billing.pricing.tiers import round_half_up, slices
from billing.subscriptions.overage import OverageBook, within_cap
from entitlements.models import Grant, UsageClaim


class RunningTotals:
    """Prices claims that have just been made, one after another."""

    def __init__(self, book: OverageBook, claims: Sequence[UsageClaim]) -> None:
        self.book = book
        # Each grant's units on earlier lines, where that differs from what the book has.
        self.billed = {claim.grant_id: claim.billed_before for claim in claims}

    def lines(
        self, subscription: Subscription, claims: Sequence[UsageClaim]
    ) -> list[dict[str, Any]]:
        return [line for claim in claims for line in self._lines_of(subscription, claim)]

    def _lines_of(self, subscription: Subscription, claim: UsageClaim) -> Iterator[dict[str, Any]]:
        grant, price = claim.grant, self.book.prices[claim.grant.price]
        period = [g for g in self.book.grants(subscription) if g.ends_at == grant.ends_at]
        before = self._used([g for g in period if g.meter == grant.meter]).units_at(price)
        for part in slices(price.tiers, before, claim.quantity):
            total_before = self._total(subscription, period)
            self.billed[grant.id] += part.quantity
            yield {
                "meter": grant.meter,
                "period_start": grant.period_start.isoformat(),
                "quantity": part.quantity,
                "unit_amount": part.unit_amount,
                "exact_amount": f"{part.cost:f}",
                "amount": self._total(subscription, period) - total_before,
            }

    def _used(self, grants: Sequence[Grant]) -> Overage:
        return Overage((self.book.prices[g.price], self.billed.get(g.id, g.billed)) for g in grants)

    def _total(self, subscription: Subscription, period: Sequence[Grant]) -> int:
        """What the period's lines come to so far."""
        by_meter = defaultdict(list)
        for grant in period:
            by_meter[grant.meter].append(grant)
        total = Fraction(0)
        for grants in by_meter.values():
            taken = self.book.taken_by_restarts(subscription, grants[0])
            total += within_cap(self._used(grants).cost, grants, taken)
        return round_half_up(total)
