"""Stopping a subscription's renewals, and ending it."""

from datetime import datetime

from billing.collection.agreements import end_agreement
from billing.collection.bills import close_bill
from billing.collection.changes import Changes
from billing.collection.refunds import refund_bill, refundable_amount
from billing.models import Bill, Hold, RefundCause
from billing.models.bill import UNPAID
from billing.subscriptions.dates import release_date_hold
from billing.subscriptions.managed.mandates import pass_on_cancellation
from billing.subscriptions.standing import Standing
from entitlements.grants import withdraw_grants


def stop_renewing(changes: Changes, standing: Standing, reason: str) -> None:
    subscription = standing.subscription
    subscription.renew_at = None
    for bill in standing.bills:
        if bill.status in UNPAID:
            close_bill(changes, bill, reason)
    if subscription.hold == Hold.DATE_AHEAD:
        release_date_hold(changes, standing)
    for agreement in standing.agreements:
        end_agreement(changes, agreement)
    if standing.rules.charges_itself:
        pass_on_cancellation(changes, subscription)


def give_back_prepaid_period(changes: Changes, standing: Standing, cause: str) -> list[Bill]:
    """Refunds a period that is paid for and has not begun, and frees it to be billed again."""
    bills = standing.prepaid
    for bill in bills:
        bill.released_at = changes.now
        changes.log(bill, "release")
        while refundable_amount(changes, bill):
            refund_bill(changes, bill, None, cause)
    if bills:
        withdraw_grants([bill.id for bill in bills], changes.now)
        standing.subscription.paid_through = standing.subscription.current_period_end
    return bills


def end_subscription(changes: Changes, standing: Standing, at: datetime, reason: str) -> None:
    subscription = standing.subscription
    stop_renewing(changes, standing, reason)
    if subscription.paid_through is None:
        # A trial that never began is still the customer's to take.
        subscription.trial_ends_at = None
    changes.move(subscription.end, at, reason=reason)


def schedule_end(changes: Changes, standing: Standing, at: datetime, reason: str) -> None:
    subscription = standing.subscription
    subscription.cancel_at_period_end, subscription.ends_at = True, at
    stop_renewing(changes, standing, reason)
    changes.log(subscription, "cancel_at_period_end", changes.reason or reason)
    changes.emit("subscription.cancellation_scheduled", subscription)


def cancel(changes: Changes, standing: Standing, *, at_period_end: bool) -> None:
    subscription = standing.subscription
    give_back_prepaid_period(changes, standing, RefundCause.CANCELLATION)
    subscription.canceled_at = changes.now
    has_time_left = subscription.paid_through and changes.now < subscription.current_period_end
    if at_period_end and has_time_left:
        end = subscription.current_period_end
        schedule_end(changes, standing, end, "The subscription was cancelled.")
    else:
        subscription.cancel_at_period_end = False
        end_subscription(changes, standing, changes.now, "The subscription was cancelled.")
