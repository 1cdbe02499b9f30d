"""When we miss the window or the notice, the customer's period grows until we can charge."""

from datetime import timedelta
from fractions import Fraction

from billing.collection.changes import Changes
from billing.subscriptions import periods
from billing.subscriptions.quota import grants_for
from billing.subscriptions.standing import Standing
from config.core.api.fields import MAX_INT64
from entitlements.grants import grant_all

SECOND = timedelta(seconds=1)


def postpone(changes: Changes, standing: Standing) -> None:
    subscription, plan = standing.subscription, standing.subscription.plan
    old_end, cycle = standing.paid_through, subscription.renewal_plan.cycle
    new_end = periods.postponed_end(old_end, changes.now, cycle, standing.policy, standing.rules)
    # Days on which there was no service earn no quota.
    start = max(old_end, changes.now - timedelta(days=standing.policy.hold_days))
    usual_length = periods.period_end(old_end, old_end, plan.cycle) - old_end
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
    grant_all(grants, changes.now)
    if subscription.trial_ends_at == old_end:
        subscription.trial_ends_at = new_end
    subscription.anchor = subscription.current_period_end = subscription.paid_through = new_end
    subscription.notified_at = None
    changes.log(subscription, "postpone", f"The period now ends at {new_end.isoformat()}.")
    changes.emit("subscription.postponed", subscription)
