"""The next period's bill: when it is issued, and what happens to it as circumstances change."""

from datetime import date, datetime

from billing.collection import timing
from billing.collection.bills import close_bill
from billing.collection.changes import Changes
from billing.collection.notices import demand
from billing.models import AgreementTask, Bill, BillStatus, FailureClass, Hold, Origin
from billing.subscriptions import periods
from billing.subscriptions.dates import align_dates
from billing.subscriptions.period_bills import (
    collect_by_link,
    first_charge_time,
    issue_period_bill,
    next_price,
    schedule_charge,
)
from billing.subscriptions.postponement import postpone
from billing.subscriptions.standing import Standing


def tend_next_bill(changes: Changes, standing: Standing, *, may_issue: bool) -> None:
    """`may_issue` says that the agreement has just been queried."""
    subscription = standing.subscription
    watch_at, subscription.renew_at = subscription.renew_at, None
    if standing.is_paying_a_period:
        # The attempt's end brings us back. On a closed bill it does not, so we look again.
        subscription.renew_at = None if standing.unpaid() else changes.now + timing.SLOT
        return
    align_dates(changes, standing)
    if any(bill.awaits_delivery for bill in standing.bills):
        return
    if subscription.hold == Hold.IMPORT:
        # The old system may still be collecting, so its agreement is looked at daily.
        daily = changes.now + timing.DAY if may_issue else watch_at or changes.now
        subscription.renew_at = max(daily, issue_time(standing)) if standing.agreement else None
    elif subscription.hold:
        return
    elif bill := standing.unpaid():
        _review(changes, standing, bill)
    elif may_issue and issue_time(standing) <= changes.now:
        _issue(changes, standing)
    else:
        subscription.renew_at = issue_time(standing)


def issue_time(standing: Standing) -> datetime:
    subscription = standing.subscription
    usual = periods.issue_time(standing.expected_due_date, standing.policy, standing.rules)
    if not subscription.renewal_amount:
        usual = standing.paid_through - timing.DAY
    # Never more than one period is paid ahead.
    latest_start = max(
        [subscription.current_period_start, *(bill.period[0] for bill in standing.prepaid)]
    )
    return max(usual, latest_start)


def _issue(changes: Changes, standing: Standing, replaces: Bill | None = None) -> None:
    now = changes.now
    due = standing.chargeable_due_date(next_price(standing), now)
    is_late = due and not first_charge_time(standing, due, now)
    postponed = bool(replaces or (due and is_late and _could_have_charged(standing, due)))
    if postponed:
        postpone(changes, standing)
        align_dates(changes, standing)
    bill = issue_period_bill(changes, standing, standing.paid_through, replaces=replaces)
    _start_collecting(changes, standing, bill)
    if postponed and bill.next_retry_at:
        end, at = standing.paid_through, bill.next_retry_at
        demand(changes, bill, "renewal_postponed", period_end=end, charge_at=at)


def _could_have_charged(standing: Standing, due: date) -> bool:
    """Signing, paying or changing plan too late for the notice is no miss of ours."""
    agreement, since = standing.agreement, standing.subscription.billable_since
    assert agreement is not None
    if since and not first_charge_time(standing, due, since):
        return False
    brought_along = standing.subscription.origin != Origin.CHECKOUT and not agreement.signed_at
    return brought_along or (agreement.signed_at or agreement.created_at) <= issue_time(standing)


def _start_collecting(
    changes: Changes, standing: Standing, bill: Bill, promised: datetime | None = None
) -> None:
    if not bill.amount:
        return
    due = standing.chargeable_due_date(bill.amount, changes.now)
    if due and (at := promised or first_charge_time(standing, due, changes.now)):
        schedule_charge(changes, standing, bill, due, at)
        _query_before(standing, at, unless_fresh=True)
    else:
        collect_by_link(changes, bill, "renewal_due")


def _review(changes: Changes, standing: Standing, bill: Bill) -> None:
    due = standing.chargeable_due_date(bill.amount, changes.now)
    if bill.plan_id != standing.subscription.renewal_plan_id:
        _replace_for_new_plan(changes, standing, bill)
    elif due is None:
        if bill.next_retry_at or bill.window_missed:
            collect_by_link(changes, bill, "agreement_needed")
    elif bill.window_missed:
        close_bill(changes, bill, "We missed the window, so the period was lengthened.")
        _issue(changes, standing, replaces=bill)
    elif standing.agreement and standing.agreement.id != bill.agreement_id:
        _use_new_agreement(changes, standing, bill, due)
    elif bill.next_retry_at:
        schedule_charge(changes, standing, bill, due, bill.next_retry_at)
        if bill.failures and bill.next_retry_at > changes.now:
            _query_before(standing, bill.next_retry_at)


def _replace_for_new_plan(changes: Changes, standing: Standing, old: Bill) -> None:
    # The notice already given covers a charge that is no larger, so the date stands.
    promised = old.next_retry_at if next_price(standing) <= old.amount else None
    close_bill(changes, old, "The plan changed.")
    bill = issue_period_bill(changes, standing, standing.paid_through, replaces=old)
    _start_collecting(changes, standing, bill, promised)


def _use_new_agreement(changes: Changes, standing: Standing, bill: Bill, due: date) -> None:
    if bill.status == BillStatus.FAILED or bill.failure_class == FailureClass.UNMAPPED:
        return
    at = first_charge_time(standing, due, changes.now)
    if bill.noticed_at:
        noticed = bill.noticed_at + timing.DAY * standing.policy.notice_days
        seed, not_before = standing.subscription.id, max(changes.now, noticed)
        at = periods.first_charge(due, not_before, seed, standing.policy, standing.rules)
    if at:
        schedule_charge(changes, standing, bill, due, at)
    else:
        bill.stop_charging()


def _query_before(standing: Standing, at: datetime, *, unless_fresh: bool = False) -> None:
    agreement = standing.agreement
    if agreement and not agreement.task and not (unless_fresh and standing.agreement_is_fresh):
        agreement.schedule(AgreementTask.QUERY, at)
