"""What a paid period or upgrade gives its subscription."""

from datetime import datetime

from billing.collection.unit_of_work import UnitOfWork
from billing.models import Bill, BillKind, Plan, Subscription, SubscriptionStatus, Trigger
from billing.pricing import calendar
from billing.subscriptions import periods
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.notices import notify_customer
from billing.subscriptions.proration import refund_prepaid_difference
from billing.subscriptions.quota import grants_for, grants_of_bill, plan_of
from entitlements.grants import GrantTerms


def fulfil_paid_bills(uow: UnitOfWork, context: SubscriptionContext) -> list[GrantTerms]:
    """Applies each paid bill that is not yet fulfilled, and returns the grants to make."""
    grants = []
    for bill in [bill for bill in context.bills if bill.awaits_delivery]:
        fulfil = fulfil_period if bill.kind == BillKind.PERIOD else fulfil_upgrade
        fulfil(uow, context, bill)
        if _was_paid_by_hand(bill):
            context.subscription.billable_since = bill.paid_at
        bill.fulfilled_at = uow.now
        uow.log(bill, "fulfil")
        grants += grants_of_bill(bill)
    return grants


def _was_paid_by_hand(bill: Bill) -> bool:
    if bill.paid_automatically or not bill.amount:
        return False
    return not bill.attempts.filter(trigger=Trigger.ELSEWHERE).exists()


def fulfil_period(uow: UnitOfWork, context: SubscriptionContext, bill: Bill) -> None:
    """Extends `paid_through` to the end of the bill's period."""
    subscription = context.subscription
    start, end = bill.period
    if subscription.paid_through and end <= subscription.paid_through:
        return
    subscription.anchor = calendar.anchor_for(subscription.anchor, start)
    subscription.paid_through = end
    if subscription.status == SubscriptionStatus.PENDING:
        subscription.current_period_start, subscription.current_period_end = start, end
        uow.transition(subscription.activate)
    else:
        uow.emit("subscription.renewed", subscription, bill=bill.id)
    agreement = context.agreement
    if (
        agreement
        and agreement.id == bill.agreement_id
        and bill.paid_automatically
        and bill.due_date
    ):
        following = periods.following_due_date(bill.due_date, plan_of(bill).cycle)
        agreement.planned_date = agreement.next_charge_date = following


def fulfil_upgrade(uow: UnitOfWork, context: SubscriptionContext, bill: Bill) -> None:
    subscription = context.subscription
    if bill.period[0] < subscription.current_period_end:
        bill.upgraded_from = [subscription.plan_id, subscription.amount]
        _switch_plan(uow, subscription, plan_of(bill), bill.plan_amount)


def undo_upgrade(uow: UnitOfWork, context: SubscriptionContext, bill: Bill) -> None:
    """Goes back to the plan before an upgrade that was refunded in full."""
    subscription = context.subscription
    if (
        bill.upgraded_from
        and bill.plan_id == subscription.plan_id == subscription.renewal_plan_id
        and bill.period[1] > subscription.current_period_start
    ):
        plan_id, amount = bill.upgraded_from
        _switch_plan(uow, subscription, Plan.objects.get(id=plan_id), amount)
        refund_prepaid_difference(uow, context)


def _switch_plan(uow: UnitOfWork, subscription: Subscription, plan: Plan, amount: int) -> None:
    subscription.plan = subscription.renewal_plan = plan
    subscription.amount = subscription.renewal_amount = amount
    uow.emit("subscription.plan_changed", subscription)
    notify_customer(uow, subscription, "plan_changed", effective_at=uow.now)


def start_trial(
    uow: UnitOfWork, context: SubscriptionContext, span: tuple[datetime, datetime] | None = None
) -> list[GrantTerms]:
    subscription, plan = context.subscription, context.subscription.plan
    start = uow.now.replace(microsecond=0)
    span = span or (start, calendar.add_days(start, plan.trial_days))
    uow.transition(subscription.start_trial, *span)
    return grants_for(
        subscription, "trial", plan.allowances, span, source=subscription.id, refill=plan.refill
    )


def enter_prepaid_period(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Makes a period paid ahead the current one once it has begun, under the plan paid for."""
    subscription, prepaid = context.subscription, context.prepaid
    begun = [bill for bill in prepaid if bill.period[0] <= uow.now]
    if not begun:
        return
    latest = max(begun, key=lambda bill: (bill.period[0], bill.id))
    subscription.current_period_start, subscription.current_period_end = latest.period
    subscription.amount = latest.plan_amount
    if latest.plan_id != subscription.plan_id:
        subscription.plan = plan_of(latest)
        uow.emit("subscription.plan_changed", subscription)
