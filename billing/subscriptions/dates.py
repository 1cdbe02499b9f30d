"""Keeping the agreement's next date at the channel in step with what is paid."""

from datetime import date

from billing.collection import timing
from billing.collection.agreements import move_date
from billing.collection.changes import Changes
from billing.collection.notices import withdraw_demands
from billing.collection.payments import pay_outside
from billing.models import Agreement, CaseKind, Hold, Origin, Trigger
from billing.subscriptions import periods
from billing.subscriptions.period_bills import issue_period_bill
from billing.subscriptions.standing import Standing


def align_dates(changes: Changes, standing: Standing) -> None:
    subscription, agreement = standing.subscription, standing.renewing_agreement
    expected = standing.expected_due_date
    if agreement is None or subscription.link_only_from == standing.paid_through:
        return
    today = timing.channel_date(changes.now, standing.rules)
    theirs = agreement.next_charge_date or expected
    if theirs > max(expected + timing.DAY, agreement.planned_date or expected):
        if standing.paid_through == subscription.current_period_end:
            _handle_date_ahead(changes, standing, agreement, theirs)
    elif subscription.hold == Hold.DATE_AHEAD:
        release_date_hold(changes, standing)
    elif not subscription.hold and theirs < expected and today <= expected:
        move_date(changes, agreement, expected)


def _handle_date_ahead(
    changes: Changes, standing: Standing, agreement: Agreement, theirs: date
) -> None:
    subscription, expected = standing.subscription, standing.expected_due_date
    window_start = expected - timing.DAY * (standing.rules.window_days + 1)
    charged = agreement.last_charged_at
    if (
        subscription.origin == Origin.IMPORTED
        and theirs >= periods.following_due_date(expected, subscription.renewal_plan.cycle)
        and (charged is None or timing.channel_date(charged, standing.rules) >= window_start)
    ):
        record_collected_elsewhere(changes, standing)
    elif not subscription.hold:
        subscription.hold = Hold.DATE_AHEAD
        changes.log(subscription, "hold", f"The channel's next date is {theirs}, not {expected}.")
        facts = {"expected": str(expected), "reported": str(theirs)}
        changes.open_case(CaseKind.DATE_AHEAD, _case_subject(standing), subscription, **facts)
        if bill := standing.unpaid():
            withdraw_demands(changes, bill)


def record_collected_elsewhere(changes: Changes, standing: Standing) -> None:
    """The next period is granted, and never charged or demanded."""
    bill = standing.unpaid() or issue_period_bill(changes, standing, standing.paid_through)
    if bill.amount:
        pay_outside(changes, bill, Trigger.ELSEWHERE)


def release_date_hold(changes: Changes, standing: Standing) -> None:
    standing.subscription.hold = ""
    changes.log(standing.subscription, "release")
    changes.solve_case(CaseKind.DATE_AHEAD, _case_subject(standing))


def _case_subject(standing: Standing) -> str:
    return f"{standing.subscription.id}:{standing.expected_due_date}"
