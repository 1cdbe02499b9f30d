"""When we miss the window or the notice, the customer's period grows until we can charge."""

from datetime import datetime, timedelta

from django.utils.translation import gettext_lazy as _

from billing.collection.unit_of_work import UnitOfWork
from billing.models import FactKind
from billing.pricing import calendar
from billing.pricing.quotes import prorate, quota_share
from billing.subscriptions import periods
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.facts import period_fact, record_fact
from config.core.messages import Message


def postpone(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Lengthens the current period, with quota in proportion, to leave room for notice."""
    subscription = context.subscription
    old_end, cycle = context.paid_through, subscription.renewal_plan.cycle
    new_end = periods.postponed_end(old_end, uow.now, cycle, context.policy, context.rules)
    # Days on which there was no service earn no quota.
    served_from = max(old_end, uow.now - timedelta(days=context.policy.hold_days))
    extend_period(uow, context, new_end, served_from)
    if subscription.trial_ends_at == old_end:
        subscription.trial_ends_at = new_end
    subscription.anchor = subscription.current_period_end = subscription.paid_through = new_end
    subscription.notified_at = None
    reason = Message(_("The period now ends at %(time)s."), time=new_end.isoformat())
    uow.log(subscription, "postpone", reason)
    uow.emit("subscription.postponed", subscription)


def extend_period(
    uow: UnitOfWork, context: SubscriptionContext, end: datetime, quota_from: datetime
) -> None:
    """Adds days to the last period. They count as paid, and bring their share of the quota."""
    period = context.schedule.periods[-1]
    present, start = period.plan_fact(), period.ends_at
    plan, anchor = present.plan, context.subscription.anchor
    fact = period_fact(plan, present.price, (start, end), anchor, FactKind.EXTENSION)
    fact.period_start = period.starts_at
    fact.period_seconds = calendar.seconds_between(
        start, calendar.period_end(start, start, plan.cycle)
    )
    fact.amount = fact.price * calendar.seconds_between(start, end) // fact.period_seconds
    share = quota_share(fact, start if fact.refill else quota_from)
    fact.first_allowances = prorate(plan.allowances, share)
    fact.leftovers_until = max(start, uow.now)
    record_fact(uow, context, fact)
