"""Choosing the plan that a subscription renews on, and telling the customer what follows."""

from billing.collection.unit_of_work import UnitOfWork
from billing.models import Plan, RefundCause
from billing.pricing.schedule import effective_at
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.notices import notify_customer
from billing.subscriptions.prepaid import downgrade_prepaid_periods, refund_prepaid_periods


def set_renewal_plan(uow: UnitOfWork, context: SubscriptionContext, plan: Plan, price: int) -> None:
    """Renews on the plan from now on, and moves a dearer period paid ahead to it with a refund."""
    subscription = context.subscription
    is_new = plan.id != subscription.renewal_plan_id
    subscription.renewal_plan, subscription.renewal_amount = plan, price
    if is_new and not price:
        refund = refund_prepaid_periods(uow, context, RefundCause.PLAN_CHANGE)
    else:
        refund = downgrade_prepaid_periods(uow, context)
    announce_plan(uow, context, refund)


def announce_plan(uow: UnitOfWork, context: SubscriptionContext, refund: int = 0) -> None:
    """Tells the customer from when the schedule gives the renewal plan."""
    subscription, schedule = context.subscription, context.schedule
    plan, current = subscription.renewal_plan, schedule.period_at(uow.now)
    facts = [period.plan_fact() for period in (current, *schedule.periods_after(uow.now))]
    starts = [max(effective_at(fact), uow.now) for fact in facts if fact.plan_id == plan.id]
    if subscription.plan_id == plan.id == facts[0].plan_id:
        # It is the present plan, so the news is only that later periods keep it.
        starts = starts[1:]
    at = starts[0] if starts else schedule.paid_through
    values = {"plan": plan.name, "effective_at": at, "refund": refund or None}
    notify_customer(uow, subscription, "plan_changed", **values)
