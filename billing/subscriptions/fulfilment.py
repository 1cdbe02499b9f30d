"""What a paid or refunded period or upgrade does to its subscription."""

from datetime import datetime

from django.utils.translation import gettext_noop

from billing.collection.bills import close_bill
from billing.collection.unit_of_work import UnitOfWork
from billing.models import Bill, BillKind, FactKind, ServiceFact, SubscriptionStatus, Trigger
from billing.pricing import calendar
from billing.pricing.quotes import is_upgrade
from billing.subscriptions import periods
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.facts import period_fact, record_fact
from billing.subscriptions.notices import notify_customer
from billing.subscriptions.prepaid import downgrade_prepaid_periods
from billing.subscriptions.renewal_plan import announce_plan, set_renewal_plan
from billing.subscriptions.upgrades import issue_upgrade_bill, quote
from entitlements.grants import withdraw_grants
from entitlements.models import NEVER


def fulfil_paid_bills(uow: UnitOfWork, context: SubscriptionContext) -> list[Bill]:
    """Puts the facts of each paid bill into effect, and returns those bills."""
    paid = [bill for bill in context.bills if bill.awaits_delivery]
    for bill in paid:
        by_hand = bool(bill.amount) and not bill.paid_automatically and not _paid_elsewhere(bill)
        if bill.kind == BillKind.PERIOD:
            fulfil_period(uow, context, bill, is_ours=by_hand or bill.paid_automatically)
        else:
            for fact in context.facts_of(bill):
                fact.effective_at = max(fact.starts_at, uow.now)
        if by_hand:
            context.subscription.billable_since = bill.paid_at
        bill.fulfilled_at = uow.now
        uow.log(bill, "fulfil")
    return paid


def _paid_elsewhere(bill: Bill) -> bool:
    return bill.attempts.filter(trigger=Trigger.ELSEWHERE).exists()


def fulfil_period(
    uow: UnitOfWork, context: SubscriptionContext, bill: Bill, *, is_ours: bool
) -> None:
    """Adds the bill's period to the schedule. One that we collected late starts when paid."""
    subscription, (start, end) = context.subscription, bill.period
    (fact,) = context.facts_of(bill)
    fact.effective_at = fact.leftovers_until = start
    if is_ours:
        fact.effective_at = max(start, min(bill.paid_at or uow.now, uow.now))
        fact.leftovers_until = min(max(start, uow.now), subscription.suspends_at or NEVER)
    if subscription.paid_through and end <= subscription.paid_through:
        return
    if calendar.anchor_for(subscription.anchor, end) != subscription.anchor:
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
        following = periods.following_due_date(bill.due_date, fact.plan.cycle)
        agreement.planned_date = agreement.next_charge_date = following


def renew_on_upgrade(uow: UnitOfWork, context: SubscriptionContext, fact: ServiceFact) -> None:
    """Makes the plan of an upgrade that has come into effect the one that it renews on."""
    if fact.starts_at > uow.now:
        uow.emit(
            "subscription.plan_change_scheduled", context.subscription, renewal_plan=fact.plan_id
        )
    set_renewal_plan(uow, context, fact.plan, fact.price)


def align_paid_period(uow: UnitOfWork, context: SubscriptionContext, bill: Bill) -> None:
    """Deals with a change of plan that crossed the payment of a period."""
    subscription = context.subscription
    if not subscription.renews:
        return
    if unpaid := context.unpaid(BillKind.UPGRADE):
        # Its quote left this period out, and paying it would not last.
        first = context.facts_of(unpaid)[0]
        if is_upgrade(context.facts_of(bill)[0], first.plan, first.price):
            close_bill(uow, unpaid, gettext_noop("The next period was paid, so the price changed."))
            replaces = None if context.open_attempts else unpaid
            _ask_for_upgrade(uow, context, quote(uow, context, first.plan, first.price), replaces)
    elif bill.plan_id != subscription.renewal_plan_id:
        if refund := downgrade_prepaid_periods(uow, context):
            announce_plan(uow, context, refund)
        facts = quote(uow, context, subscription.renewal_plan, subscription.renewal_amount)
        _ask_for_upgrade(uow, context, [f for f in facts if f.period_start == bill.period_start])


def _ask_for_upgrade(
    uow: UnitOfWork,
    context: SubscriptionContext,
    facts: list[ServiceFact],
    replaces: Bill | None = None,
) -> None:
    if facts and (bill := issue_upgrade_bill(uow, context, facts, replaces)).amount:
        uow.transition(bill.require_action)
        bill.notice_owed, bill.fulfilment_due_at = "pay_link", uow.now


def reverse_bill(uow: UnitOfWork, context: SubscriptionContext, bill: Bill) -> ServiceFact | None:
    """Takes back what a bill refunded in full gave.

    If that undoes the plan which the subscription renews on, it returns the fact to go back to.
    """
    schedule = context.schedule
    periods = (
        [schedule.period_at(uow.now), *schedule.periods_after(uow.now)] if schedule.periods else []
    )
    before = [period.plan_fact() for period in periods]
    facts = uow.track(bill.facts.all())
    for fact in facts:
        fact.refunded_at = uow.now
    # Those of earlier periods are outside the context.
    withdraw_grants([bill.id, *{fact.source for fact in facts}], uow.now)
    bill.reversed_at = uow.now
    uow.log(bill, "withdraw_grant")
    for period, old in zip(periods, before, strict=True):
        if old.plan_id == context.subscription.renewal_plan_id != period.plan_fact().plan_id:
            return period.plan_fact()
    return None


def start_trial(
    uow: UnitOfWork, context: SubscriptionContext, span: tuple[datetime, datetime] | None = None
) -> None:
    subscription, plan = context.subscription, context.subscription.plan
    start = uow.now.replace(microsecond=0)
    span = span or (start, calendar.add_days(start, plan.trial_days))
    uow.transition(subscription.start_trial, *span)
    fact = period_fact(plan, subscription.amount, span, span[0], FactKind.TRIAL)
    fact.amount = 0
    record_fact(uow, context, fact)


def follow_schedule(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Sets the subscription's current period, plan and price to what the schedule says now."""
    subscription, schedule = context.subscription, context.schedule
    period = schedule.period_at(min(uow.now, subscription.ends_at or NEVER))
    fact = period.plan_fact(uow.now)
    is_new_period = period.starts_at != subscription.current_period_start
    subscription.current_period_start = period.starts_at
    subscription.current_period_end = period.ends_at
    subscription.paid_through, subscription.amount = schedule.paid_through, fact.price
    if fact.plan_id == subscription.plan_id:
        return
    was_renewal_plan = subscription.plan_id == subscription.renewal_plan_id
    subscription.plan = fact.plan
    uow.emit("subscription.plan_changed", subscription)
    if is_new_period and was_renewal_plan and subscription.renews:
        # Nobody chose this: the period was paid for under another plan.
        notify_customer(
            uow, subscription, "plan_changed", amount=fact.price, effective_at=period.starts_at
        )
