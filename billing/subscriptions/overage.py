"""The overage that a subscription's schedule allows, under its plans' usage prices and its caps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

from billing.models import SpendingCap, Subscription, UsagePrice
from billing.pricing.overage import Overage, lowest_cap
from billing.pricing.schedule import Period, Span
from billing.pricing.tiers import round_half_up
from billing.subscriptions.context import SubscriptionContext
from entitlements.allowances import Allowance, is_opened_ahead
from entitlements.models import NEVER, Grant, GrantKind


class OverageBook:
    """The usage prices, caps and recent overage of some subscriptions, read in a few queries."""

    def __init__(
        self, subscriptions: Sequence[Subscription], since: datetime, now: datetime
    ) -> None:
        self.now = now
        self.prices = UsagePrice.objects.in_bulk()
        self._caps: dict[str, dict[str, int]] = defaultdict(dict)
        # By customer and plan group, so that ended subscriptions count too.
        self._grants: dict[tuple[str, str], list[Grant]] = defaultdict(list)
        if not self.prices:
            return
        for cap in SpendingCap.objects.filter(subscription__in=subscriptions):
            self._caps[cap.subscription_id][cap.meter] = cap.amount
        grants = Grant.objects.filter(
            account__in={each.customer_id for each in subscriptions},
            kind=GrantKind.OVERAGE,
            ends_at__gte=since,
        )
        owners = Subscription.objects.filter(id__in={grant.subscription_id for grant in grants})
        groups = dict(owners.values_list("id", "group"))
        for grant in grants:
            self._grants[grant.account_id, groups[grant.subscription_id]].append(grant)

    def grants(self, subscription: Subscription) -> list[Grant]:
        return self._grants[subscription.customer_id, subscription.group]

    def cap(self, subscription: Subscription, price: UsagePrice) -> int | None:
        return lowest_cap(price, self._caps[subscription.id])

    def in_force(self, plan_id: str, at: datetime) -> dict[str, UsagePrice]:
        return {
            price.meter: price
            for price in self.prices.values()
            if price.plan_id == plan_id and price.created_at <= at < (price.retired_at or NEVER)
        }

    def sharing_cap(
        self, subscription: Subscription, meter: str, start: datetime, end: datetime
    ) -> list[Grant]:
        """A period's grants, and those of an ended subscription whose period is still running."""
        return [
            grant
            for grant in self.grants(subscription)
            if grant.meter == meter
            and grant.starts_at <= self.now
            and (grant.ends_at == end or _is_inherited(grant, subscription, max(start, self.now)))
        ]

    def taken_by_restarts(self, subscription: Subscription, grant: Grant) -> Fraction:
        """What later subscriptions, with periods of their own, have spent of this grant's cap."""
        return Overage(
            (self.prices[later.price], later.used)
            for later in self.grants(subscription)
            if later.meter == grant.meter and later.subscription_id > subscription.id
            if later.starts_at < (grant.ends_at or NEVER) != later.ends_at
        ).cost

    def cap_lifts_at(self, subscription: Subscription) -> datetime | None:
        """When an ended subscription's usage stops counting against this one's cap."""
        inherited = (
            g for g in self.grants(subscription) if _is_inherited(g, subscription, self.now)
        )
        return min((grant.ends_at for grant in inherited if grant.ends_at), default=None)


def within_cap(cost: Fraction, grants: Sequence[Grant], taken: Fraction = Fraction(0)) -> Fraction:
    """Late usage never takes a meter past its highest cap, less what a restart has taken of it."""
    caps = [cost if g.spending_cap is None else g.spending_cap - taken for g in grants]
    return min(cost, max([Fraction(0), *caps]))


def _is_inherited(grant: Grant, subscription: Subscription, at: datetime) -> bool:
    is_earlier = grant.subscription_id < subscription.id
    return is_earlier and bool(grant.used + grant.held) and at < (grant.ends_at or NEVER)


def overage_allowances(
    context: SubscriptionContext, book: OverageBook, until: datetime
) -> Iterator[Allowance]:
    """One for each priced meter in each span that is paid for. Trials have none."""
    for period, successor in context.schedule.with_successors():
        limit = min(until, period.ends_at if successor else NEVER)
        for span in () if period.is_trial or not book.prices else period.spans():
            yield from _allowances_of(context.subscription, book, period, span, limit)


def _allowances_of(
    subscription: Subscription, book: OverageBook, period: Period, span: Span, limit: datetime
) -> Iterator[Allowance]:
    if span.fact is None:
        return
    stem = f"overage:{subscription.id}"
    when = ":".join(filter(None, [period.starts_at.astimezone(UTC).isoformat(), span.cause]))
    # A span has its plan's prices as they stood when the subscriber began it.
    prices = book.in_force(span.fact.plan_id, max(span.fact.starts_at, subscription.created_at))
    stored = {g.key: g for g in book.grants(subscription) if g.key.endswith(when)}
    for grant in stored.values():
        is_open = grant.starts_at <= book.now and not grant.withdrawn_at
        if is_open and grant.subscription_id == subscription.id:
            prices[grant.meter] = book.prices[grant.price]
    for meter, price in prices.items():
        key, cap = f"{stem}:{meter}:{when}", book.cap(subscription, price)
        sharing = book.sharing_cap(subscription, meter, period.starts_at, period.ends_at)
        others = (g for g in sharing if g.key != key and not is_opened_ahead(g))
        used = Overage((book.prices[grant.price], grant.used + grant.held) for grant in others)
        yield Allowance(
            key=key,
            source=stem,
            kind=GrantKind.OVERAGE,
            meter=meter,
            quantity=used.units_left(price, cap),
            period_start=period.starts_at,
            starts_at=span.starts_at if span.cause else period.starts_at,
            ends_at=period.ends_at,
            usable_from=span.starts_at,
            usable_until=min(limit, span.ends_at or NEVER),
            price=price.id,
            spending_cap=cap,
            bill_threshold=price.bill_after_units,
        )


def current_overage(subscription: Subscription, now: datetime) -> list[dict[str, Any]]:
    """For each priced meter: this period's usage beyond the quota, and its cost so far."""
    start, end = subscription.current_period_start, subscription.current_period_end
    book = OverageBook([subscription], start, now)
    latest = {
        grant.meter: book.prices[grant.price]
        for grant in sorted(book.grants(subscription), key=lambda g: (g.usable_from, g.id))
        if (grant.subscription_id, grant.period_start) == (subscription.id, start)
        and (grant.used or not grant.withdrawn_at)
    }
    rows = []
    for meter, price in sorted(latest.items()):
        grants = book.sharing_cap(subscription, meter, start, end)
        used = Overage((book.prices[grant.price], grant.used) for grant in grants)
        rows.append(
            {
                "meter": meter,
                "quantity": sum(grant.used for grant in grants),
                "amount": round_half_up(within_cap(used.cost, grants)),
                "currency": subscription.currency,
                "spending_cap": book.cap(subscription, price),
                "plan_cap": price.spending_cap,
                "tiers": price.tiers,
            }
        )
    return rows
