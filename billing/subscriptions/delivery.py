"""What a paid period or upgrade gives its subscription."""

from datetime import datetime

from billing.collection.changes import Changes
from billing.models import Bill, BillKind, Plan, Subscription, SubscriptionStatus, Trigger
from billing.subscriptions import periods
from billing.subscriptions.differences import bill_prepaid_difference, refund_prepaid_difference
from billing.subscriptions.notices import tell
from billing.subscriptions.quota import grants_for, grants_of_bill, plan_of
from billing.subscriptions.standing import Standing
from entitlements.grants import GrantTerms


def deliver_paid_bills(changes: Changes, standing: Standing) -> list[GrantTerms]:
    grants = []
    for bill in [bill for bill in standing.bills if bill.awaits_delivery]:
        deliver = _deliver_period if bill.kind == BillKind.PERIOD else _deliver_upgrade
        deliver(changes, standing, bill)
        if _was_paid_by_hand(bill):
            standing.subscription.billable_since = bill.paid_at
        bill.fulfilled_at = changes.now
        changes.log(bill, "fulfil")
        grants += grants_of_bill(bill)
        bill_prepaid_difference(changes, standing)
    return grants


def _was_paid_by_hand(bill: Bill) -> bool:
    if bill.paid_automatically or not bill.amount:
        return False
    return not bill.attempts.filter(trigger=Trigger.ELSEWHERE).exists()


def _deliver_period(changes: Changes, standing: Standing, bill: Bill) -> None:
    subscription = standing.subscription
    start, end = bill.period
    if subscription.paid_through and end <= subscription.paid_through:
        return
    subscription.anchor = periods.anchor_for(subscription.anchor, start)
    subscription.paid_through = end
    if subscription.status == SubscriptionStatus.PENDING:
        subscription.current_period_start, subscription.current_period_end = start, end
        changes.move(subscription.activate)
    else:
        changes.emit("subscription.renewed", subscription, bill=bill.id)
    agreement = standing.agreement
    if (
        agreement
        and agreement.id == bill.agreement_id
        and bill.paid_automatically
        and bill.due_date
    ):
        following = periods.following_due_date(bill.due_date, plan_of(bill).cycle)
        agreement.planned_date = agreement.next_charge_date = following


def _deliver_upgrade(changes: Changes, standing: Standing, bill: Bill) -> None:
    subscription = standing.subscription
    if bill.period[0] < subscription.current_period_end:
        bill.upgraded_from = [subscription.plan_id, subscription.amount]
        _switch_plan(changes, subscription, plan_of(bill), bill.plan_amount)


def undo_upgrade(changes: Changes, standing: Standing, bill: Bill) -> None:
    """Refunded in full, it no longer pays for the dearer plan."""
    subscription = standing.subscription
    if bill in standing.prepaid:
        bill.released_at = changes.now
    elif (
        bill.upgraded_from
        and bill.plan_id == subscription.plan_id == subscription.renewal_plan_id
        and bill.period[1] > subscription.current_period_start
        and not standing.rules.charges_itself
    ):
        plan_id, amount = bill.upgraded_from
        _switch_plan(changes, subscription, Plan.objects.get(id=plan_id), amount)
        refund_prepaid_difference(changes, standing)


def _switch_plan(changes: Changes, subscription: Subscription, plan: Plan, amount: int) -> None:
    subscription.plan = subscription.renewal_plan = plan
    subscription.amount = subscription.renewal_amount = amount
    changes.emit("subscription.plan_changed", subscription)
    tell(changes, subscription, "plan_changed", effective_at=changes.now)


def start_trial(
    changes: Changes, standing: Standing, span: tuple[datetime, datetime] | None = None
) -> list[GrantTerms]:
    subscription, plan = standing.subscription, standing.subscription.plan
    start = changes.now.replace(microsecond=0)
    span = span or (start, periods.add_days(start, plan.trial_days))
    changes.move(subscription.start_trial, *span)
    return grants_for(
        subscription, "trial", plan.allowances, span, source=subscription.id, refill=plan.refill
    )


def enter_prepaid_period(changes: Changes, standing: Standing) -> None:
    """Once a paid period has begun, it is the current one, under the plan paid for."""
    subscription, prepaid = standing.subscription, standing.prepaid
    begun = [bill for bill in prepaid if bill.period[0] <= changes.now]
    if not begun:
        return
    latest = max(begun, key=lambda bill: (bill.period[0], bill.id))
    subscription.current_period_start, subscription.current_period_end = latest.period
    subscription.amount = latest.plan_amount
    if latest.plan_id != subscription.plan_id:
        subscription.plan = plan_of(latest)
        changes.emit("subscription.plan_changed", subscription)
