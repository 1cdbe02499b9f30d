"""Billing what a change of plan adds to a period that is already paid for."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from fractions import Fraction
from math import ceil

from billing.collection.bills import bill_number, issue_bill
from billing.collection.locks import attempts_of
from billing.collection.refunds import refundable_payment, start_refund
from billing.collection.unit_of_work import UnitOfWork
from billing.models import Bill, BillKind, Plan, RefundCause
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.quota import plan_of
from entitlements.grants import withdraw_grants

SECOND = timedelta(seconds=1)
Span = tuple[datetime, datetime]


def is_upgrade(old: Plan, old_amount: int, new: Plan, new_amount: int) -> bool:
    """Whether the new plan is dearer on the same cycle, so the rest of a period can be prorated."""
    return new_amount > old_amount and (new.cycle, new.refill) == (old.cycle, old.refill)


def rest_of_period(period: Span, now: datetime) -> tuple[Span, Fraction]:
    """What is left of the period, and that as a share of the whole."""
    start, end = period
    since = max(now.replace(microsecond=0), start)
    return (since, end), Fraction(max((end - since) // SECOND, 1), max((end - start) // SECOND, 1))


def added_price(old_amount: int, amount: int, share: Fraction) -> int:
    return ceil((amount - old_amount) * share)


def added_allowances(old: Mapping[str, int], plan: Plan, share: Fraction) -> dict[str, int]:
    # An allowance that refills is prorated by time alone.
    quota_share = 1 if plan.refill else share
    return {
        meter: int(max(quantity - old.get(meter, 0), 0) * quota_share)
        for meter, quantity in plan.allowances.items()
    }


def bill_difference(
    uow: UnitOfWork,
    context: SubscriptionContext,
    *,
    paid: tuple[Mapping[str, int], int],
    wanted: tuple[Plan, int],
    span: Span,
    share: Fraction,
    expires_at: datetime,
) -> Bill:
    """Issues an upgrade bill, with price and quota prorated by the same share."""
    subscription = context.subscription
    (old_allowances, old_amount), (plan, amount) = paid, wanted
    uow.flush()
    count = subscription.bills.filter(kind=BillKind.UPGRADE).count()
    bill = issue_bill(
        uow,
        number=bill_number(uow, subscription.id, f"U{count + 1}"),
        kind=BillKind.UPGRADE,
        customer_id=subscription.customer_id,
        subscription=subscription,
        channel=subscription.channel,
        description=plan.name,
        amount=added_price(old_amount, amount, share),
        currency=subscription.currency,
        period_start=span[0],
        period_end=span[1],
        allowances=added_allowances(old_allowances, plan, share),
        plan=plan,
        plan_amount=amount,
        expires_at=expires_at,
    )
    context.bills.append(bill)
    return bill


def bill_prepaid_difference(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Bills what an upgrade adds to the period paid ahead.

    Left unpaid, the bill lapses and that one period runs under the plan that was paid for.
    """
    subscription = context.subscription
    prepaid = context.prepaid
    if not prepaid or prepaid[-1].plan_id == subscription.renewal_plan_id:
        return
    latest, wanted = prepaid[-1], (subscription.renewal_plan, subscription.renewal_amount)
    start = latest.period[0]
    if (
        subscription.renews
        and start > uow.now
        and not context.unpaid(BillKind.UPGRADE)
        and is_upgrade(plan_of(latest), latest.plan_amount, *wanted)
    ):
        bill = bill_difference(
            uow,
            context,
            paid=(plan_of(latest).allowances, latest.plan_amount),
            wanted=wanted,
            span=latest.period,
            share=Fraction(1),
            expires_at=start,
        )
        uow.transition(bill.require_action)
        bill.notice_owed = "pay_link"
        bill.fulfilment_due_at = uow.now


def refund_prepaid_difference(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Refunds what a downgrade saves on the period paid ahead.

    A bill for nothing swaps that period's grant for the new plan's.
    """
    subscription, prepaid = context.subscription, context.prepaid
    plan, amount = subscription.renewal_plan, subscription.renewal_amount
    if not prepaid or any(bill.refunded_amount == bill.amount > 0 for bill in prepaid[:1]):
        return
    latest = prepaid[-1]
    if (
        latest.plan_id == plan.id
        or plan.cycle != plan_of(latest).cycle
        or amount > latest.plan_amount
    ):
        return
    payments = [each for bill in prepaid if (each := refundable_payment(attempts_of(uow, bill)))]
    excess = sum(payment.unrefunded for payment in payments) - amount
    for payment in reversed(payments):
        if (part := min(excess, payment.unrefunded)) > 0:
            start_refund(uow, payment, part, RefundCause.PLAN_CHANGE)
            excess -= part
    withdraw_grants([bill.id for bill in prepaid], uow.now)
    swap = bill_difference(
        uow,
        context,
        paid=({}, amount),
        wanted=(plan, amount),
        span=latest.period,
        share=Fraction(1),
        expires_at=latest.period[0],
    )
    swap.reference = prepaid[0].id
