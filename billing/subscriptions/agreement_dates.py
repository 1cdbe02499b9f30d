"""Keeping the agreement's next date at the channel in step with what is paid."""

from datetime import date

from django.utils.translation import gettext_lazy as _

from billing.collection import timing
from billing.collection.agreements import move_date
from billing.collection.notices import withdraw_payment_notices
from billing.collection.payments import pay_without_channel
from billing.collection.unit_of_work import UnitOfWork
from billing.models import Agreement, CaseKind, Hold, Origin, Trigger
from billing.subscriptions import periods
from billing.subscriptions.context import SubscriptionContext
from billing.subscriptions.period_bills import issue_period_bill
from config.core.messages import Message


def align_dates(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Moves the agreement's date if it is behind ours, or holds the subscription if it is ahead."""
    subscription, agreement = context.subscription, context.renewing_agreement
    expected = context.expected_due_date
    if agreement is None or subscription.link_only_from == context.paid_through:
        return
    today = timing.channel_date(uow.now, context.rules)
    theirs = agreement.next_charge_date or expected
    if theirs > max(expected + timing.DAY, agreement.planned_date or expected):
        if context.paid_through == subscription.current_period_end:
            _handle_date_ahead(uow, context, agreement, theirs)
    elif subscription.hold == Hold.DATE_AHEAD:
        release_date_hold(uow, context)
    elif not subscription.hold and theirs < expected and today <= expected:
        move_date(uow, agreement, expected)


def _handle_date_ahead(
    uow: UnitOfWork, context: SubscriptionContext, agreement: Agreement, theirs: date
) -> None:
    subscription, expected = context.subscription, context.expected_due_date
    window_start = expected - timing.DAY * (context.rules.window_days + 1)
    charged = agreement.last_charged_at
    if (
        subscription.origin == Origin.IMPORTED
        and theirs >= periods.following_due_date(expected, subscription.renewal_plan.cycle)
        and (charged is None or timing.channel_date(charged, context.rules) >= window_start)
    ):
        record_collected_elsewhere(uow, context)
    elif not subscription.hold:
        subscription.hold = Hold.DATE_AHEAD
        text = _("The channel's next date is %(theirs)s, not %(expected)s.")
        uow.log(subscription, "hold", Message(text, theirs=theirs, expected=expected))
        facts = {"expected": str(expected), "reported": str(theirs)}
        uow.open_case(CaseKind.DATE_AHEAD, _case_subject(context), subscription, **facts)
        if bill := context.unpaid():
            withdraw_payment_notices(uow, bill)


def record_collected_elsewhere(uow: UnitOfWork, context: SubscriptionContext) -> None:
    """Records the next period as paid in another system, so it is granted and never charged."""
    bill = context.unpaid() or issue_period_bill(uow, context, context.paid_through)
    if bill.amount:
        pay_without_channel(uow, bill, Trigger.ELSEWHERE)


def release_date_hold(uow: UnitOfWork, context: SubscriptionContext) -> None:
    context.subscription.hold = ""
    uow.log(context.subscription, "release")
    uow.resolve_case(CaseKind.DATE_AHEAD, _case_subject(context))


def _case_subject(context: SubscriptionContext) -> str:
    return f"{context.subscription.id}:{context.expected_due_date}"
