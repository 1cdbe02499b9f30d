"""Stopping a subscription's renewals, and ending it."""

from datetime import datetime

from django.utils.translation import gettext_noop

from billing.collection.agreements import end_agreement
from billing.collection.bills import close_bill
from billing.collection.unit_of_work import UnitOfWork
from billing.models import Hold, RefundCause
from billing.models.bill import UNPAID
from billing.subscriptions.agreement_dates import release_date_hold
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.mandates import pass_on_cancellation
from billing.subscriptions.prepaid import refund_prepaid_periods


def stop_renewing(uow: UnitOfWork, context: SubscriptionContext, reason: str) -> None:
    subscription = context.subscription
    subscription.renew_at = None
    for bill in context.bills:
        if bill.status in UNPAID:
            close_bill(uow, bill, reason)
    if subscription.hold == Hold.DATE_AHEAD:
        release_date_hold(uow, context)
    for agreement in context.agreements:
        end_agreement(uow, agreement)
    pass_on_cancellation(uow, subscription)


def end_subscription(
    uow: UnitOfWork, context: SubscriptionContext, at: datetime, reason: str
) -> None:
    subscription = context.subscription
    stop_renewing(uow, context, reason)
    if subscription.paid_through is None:
        # A trial that never began is still the customer's to take.
        subscription.trial_ends_at = None
    uow.transition(subscription.end, at, reason=reason)


def schedule_end(uow: UnitOfWork, context: SubscriptionContext, at: datetime, reason: str) -> None:
    subscription = context.subscription
    subscription.cancel_at_period_end, subscription.ends_at = True, at
    stop_renewing(uow, context, reason)
    uow.log(subscription, "cancel_at_period_end", uow.reason or reason)
    uow.emit("subscription.cancellation_scheduled", subscription)


def cancel(uow: UnitOfWork, context: SubscriptionContext, *, at_period_end: bool) -> None:
    subscription = context.subscription
    refund_prepaid_periods(uow, context, RefundCause.CANCELLATION)
    subscription.canceled_at = uow.now
    has_time_left = subscription.paid_through and uow.now < subscription.current_period_end
    if at_period_end and has_time_left:
        end = subscription.current_period_end
        schedule_end(uow, context, end, gettext_noop("The subscription was cancelled."))
    else:
        subscription.cancel_at_period_end = False
        end_subscription(uow, context, uow.now, gettext_noop("The subscription was cancelled."))
