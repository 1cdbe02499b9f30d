"""When we miss the window or the notice, the customer's period grows until we can charge."""

from datetime import timedelta
from fractions import Fraction

from django.utils.translation import gettext_lazy as _

from billing.collection.unit_of_work import UnitOfWork
from billing.pricing import calendar
from billing.subscriptions import periods
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.quota import grants_for
from config.api.fields import MAX_INT64
from config.core.messages import Message
from entitlements.grants import grant_all

SECOND = timedelta(seconds=1)


def postpone(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Lengthens the current period, with quota in proportion, to leave room for notice."""
    subscription, plan = context.subscription, context.subscription.plan
    old_end, cycle = context.paid_through, subscription.renewal_plan.cycle
    new_end = periods.postponed_end(old_end, uow.now, cycle, context.policy, context.rules)
    # Days on which there was no service earn no quota.
    start = max(old_end, uow.now - timedelta(days=context.policy.hold_days))
    usual_length = calendar.period_end(old_end, old_end, plan.cycle) - old_end
    share = 1 if plan.refill else Fraction((new_end - start) // SECOND, usual_length // SECOND)
    extra = {
        meter: min(int(quantity * share), MAX_INT64) for meter, quantity in plan.allowances.items()
    }
    grants = grants_for(
        subscription,
        "extension",
        extra,
        (old_end, new_end),
        source=subscription.id,
        refill=plan.refill,
    )
    grant_all(grants, uow.now)
    if subscription.trial_ends_at == old_end:
        subscription.trial_ends_at = new_end
    subscription.anchor = subscription.current_period_end = subscription.paid_through = new_end
    subscription.notified_at = None
    reason = Message(_("The period now ends at %(time)s."), time=new_end.isoformat())
    uow.log(subscription, "postpone", reason)
    uow.emit("subscription.postponed", subscription)
