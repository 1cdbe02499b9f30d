"""Usage prices and caps, and telling the gate how far each period may go beyond its quota."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext_lazy as _

from billing.collection.locks import lock_subscription, locked
from billing.collection.unit_of_work import UnitOfWork, unit_of_work
from billing.models import MeteredPeriod, Plan, SpendingCap, Subscription, UsagePrice
from billing.pricing.tiers import Tier, rounded_total, slices, units_within
from billing.subscriptions.context import SubscriptionContext, load_contexts
from billing.subscriptions.overage_freeze import sync_overage_freeze
from config.core.errors import DomainError
from config.core.money import MAX_AMOUNT
from entitlements.models import Grant, GrantKind
from entitlements.overage import OverageTerms, allow_overage


@transaction.atomic
def set_usage_price(
    *, plan: Plan, meter: str, tiers: Sequence[Tier], now: datetime, **limits: int | None
) -> UsagePrice:
    """Replaces a plan's price for a meter. Periods under way keep theirs.

    Takes `spending_cap` and `bill_after_units`.
    """
    *bounds, last = (tier["up_to"] for tier in tiers)
    if last is not None or bounds != sorted({bound for bound in bounds if bound}):
        raise DomainError(
            _("Give a rising `up_to` for each but the last, and null for the last."), field="tiers"
        )
    locked(Plan.objects.filter(id=plan.id)).get()
    retire_usage_price(plan=plan, meter=meter, now=now)
    return UsagePrice.objects.create(plan=plan, meter=meter, tiers=tiers, created_at=now, **limits)


def retire_usage_price(*, plan: Plan, meter: str, now: datetime) -> None:
    UsagePrice.objects.filter(plan=plan, meter=meter, retired_at=None).update(retired_at=now)
    # Periods that are paid ahead were opened under the old price.
    prepaid = Subscription.objects.filter(
        renewal_plan=plan, paid_through__gt=F("current_period_end")
    )
    prepaid.filter(id__in=locked(prepaid, skip=True).values("id")).update(next_action_at=now)


def set_spending_cap(
    *, subscription_id: str, meter: str, amount: int | None, actor: str, now: datetime
) -> None:
    """Sets the subscriber's own cap at once. None leaves only the plan's."""
    with unit_of_work(now, actor) as uow:
        subscription = lock_subscription(uow, subscription_id)
        priced = UsagePrice.objects.filter(plan=subscription.plan_id, meter=meter)
        if not (priced.exists() or subscription.metered_periods.filter(meter=meter).exists()):
            raise DomainError(_("The plan has no usage price for it."), field="meter")
        subscription.spending_caps.filter(meter=meter).delete()
        if amount is not None:
            subscription.spending_caps.create(meter=meter, amount=amount)
        uow.log(subscription, "set_spending_cap", f"{meter}: {amount}")
        if subscription.paid_through:
            open_overage(uow, load_contexts(uow, [subscription]))


def open_overage(uow: UnitOfWork, contexts: Sequence[SubscriptionContext]) -> None:
    """Opens overage in each current period and each that is paid ahead. Safe to repeat."""
    prices = defaultdict(list)
    for price in UsagePrice.objects.all():
        prices[price.plan_id].append(price)
    if not prices:
        return
    uow.flush()
    ids = [context.subscription.id for context in contexts]
    rows = MeteredPeriod.objects.filter(
        subscription__in=ids, starts_at__gte=F("subscription__current_period_start")
    )
    opened: dict[tuple[str, datetime], dict[str, MeteredPeriod]] = defaultdict(dict)
    for row in uow.track(rows.select_related("price")):
        opened[row.subscription_id, row.starts_at][row.meter] = row
    own = SpendingCap.objects.filter(subscription__in=ids)
    caps = {(cap.subscription_id, cap.meter): cap.amount for cap in own}
    terms = []
    for context in contexts:
        subscription = context.subscription
        for start, end, plan_id in _paid_periods(context):
            metered = opened[subscription.id, start]
            before = {meter: _terms(subscription, row) for meter, row in metered.items()}
            _choose_prices(uow, subscription, start, metered, prices[plan_id])
            for meter, row in metered.items():
                row.ends_at = end
                row.spending_cap = _cap(row, caps.get((subscription.id, meter)))
                if (after := _terms(subscription, row)) != before.get(meter):
                    terms.append(after)
    allow_overage(terms, uow.now)
    sync_overage_freeze(uow, {each.customer_id for each in terms})


def _paid_periods(context: SubscriptionContext) -> Iterator[tuple[datetime, datetime, str]]:
    subscription = context.subscription
    if subscription.current_period_end != subscription.trial_ends_at:
        start, end = subscription.current_period_start, subscription.current_period_end
        yield start, end, subscription.plan_id
    # A later bill for the same period changes its plan.
    for period, plan_id in {bill.period: bill.plan_id for bill in context.prepaid}.items():
        yield *period, plan_id or ""


def _choose_prices(
    uow: UnitOfWork,
    subscription: Subscription,
    start: datetime,
    metered: dict[str, MeteredPeriod],
    prices: Sequence[UsagePrice],
) -> None:
    """Gives a period its plan's prices as they stood when the subscriber began it."""
    began = max(start, subscription.created_at)
    in_force = {
        price.meter: price
        for price in prices
        if price.created_at <= began and (price.retired_at is None or began < price.retired_at)
    }
    for meter in in_force.keys() - metered.keys():
        row = MeteredPeriod(subscription=subscription, meter=meter, starts_at=start)
        row.price = in_force[meter]
        metered[meter] = uow.add(row)
    if uow.now < start:
        for meter, row in metered.items():
            row.is_void = meter not in in_force
            row.price = in_force.get(meter, row.price)


def _cap(row: MeteredPeriod, own: int | None) -> int | None:
    caps = (row.price.spending_cap, own, 0 if row.is_void else None)
    return min((cap for cap in caps if cap is not None), default=None)


def _terms(subscription: Subscription, row: MeteredPeriod) -> OverageTerms:
    cap = MAX_AMOUNT if row.spending_cap is None else row.spending_cap
    return OverageTerms(
        subscription_id=subscription.id,
        customer_id=subscription.customer_id,
        meter=row.meter,
        starts_at=row.starts_at,
        ends_at=row.ends_at,
        cap=units_within(row.price.tiers, cap),
        bill_threshold=row.price.bill_after_units,
    )


def current_overage(subscription: Subscription) -> list[dict[str, Any]]:
    """For each priced meter: this period's usage beyond the quota, and its cost so far."""
    start = subscription.current_period_start
    grants = Grant.objects.filter(
        account=subscription.customer_id,
        subscription_id=subscription.id,
        kind=GrantKind.OVERAGE,
        starts_at=start,
    )
    used = dict(grants.values_list("meter", "used"))
    rows = subscription.metered_periods.filter(starts_at=start, is_void=False).select_related(
        "price"
    )
    return [
        {
            "meter": row.meter,
            "quantity": used[row.meter],
            "amount": rounded_total(slices(row.price.tiers, 0, used[row.meter])),
            "currency": subscription.currency,
            "spending_cap": row.spending_cap,
            "plan_cap": row.price.spending_cap,
            "tiers": row.price.tiers,
        }
        for row in rows.order_by("meter")
    ]
