"""Billing what a change of plan adds to a period that is already paid for."""

from collections.abc import Mapping
from datetime import datetime
from fractions import Fraction
from math import ceil

from billing.collection.bills import bill_number, issue_bill
from billing.collection.changes import Changes
from billing.models import Bill, BillKind, Plan
from billing.subscriptions.quota import plan_of
from billing.subscriptions.standing import Standing


def is_upgrade(old: Plan, old_amount: int, new: Plan, new_amount: int) -> bool:
    """Only then can the rest of a period be had for the difference."""
    return new_amount > old_amount and (new.cycle, new.refill) == (old.cycle, old.refill)


def bill_difference(
    changes: Changes,
    standing: Standing,
    *,
    paid: tuple[Mapping[str, int], int],
    wanted: tuple[Plan, int],
    span: tuple[datetime, datetime],
    share: Fraction,
    expires_at: datetime,
) -> Bill:
    """Price and quota are prorated by the same share."""
    subscription = standing.subscription
    (old_allowances, old_amount), (plan, amount) = paid, wanted
    # An allowance that refills is prorated by time alone.
    quota_share = 1 if plan.refill else share
    changes.flush()
    count = subscription.bills.filter(kind=BillKind.UPGRADE).count()
    bill = issue_bill(
        changes,
        number=bill_number(changes, subscription.id, f"U{count + 1}"),
        kind=BillKind.UPGRADE,
        customer_id=subscription.customer_id,
        subscription=subscription,
        channel=subscription.channel,
        description=plan.name,
        amount=ceil((amount - old_amount) * share),
        currency=subscription.currency,
        period_start=span[0],
        period_end=span[1],
        allowances={
            meter: int(max(quantity - old_allowances.get(meter, 0), 0) * quota_share)
            for meter, quantity in plan.allowances.items()
        },
        plan=plan,
        plan_amount=amount,
        expires_at=expires_at,
    )
    standing.bills.append(bill)
    return bill


def bill_prepaid_difference(changes: Changes, standing: Standing) -> None:
    """Left unpaid, it lapses, and that one period runs under the plan that was paid for."""
    subscription = standing.subscription
    prepaid = standing.prepaid
    if not prepaid or prepaid[-1].plan_id == subscription.renewal_plan_id:
        return
    latest, wanted = prepaid[-1], (subscription.renewal_plan, subscription.renewal_amount)
    start = latest.period[0]
    if (
        subscription.renews
        and not standing.rules.charges_itself
        and start > changes.now
        and not standing.unpaid(BillKind.UPGRADE)
        and is_upgrade(plan_of(latest), latest.plan_amount, *wanted)
    ):
        bill = bill_difference(
            changes,
            standing,
            paid=(plan_of(latest).allowances, latest.plan_amount),
            wanted=wanted,
            span=latest.period,
            share=Fraction(1),
            expires_at=start,
        )
        changes.move(bill.require_action)
        bill.notice_owed = "pay_link"
        bill.follow_up_at = changes.now
