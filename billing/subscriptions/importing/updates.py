"""Applies what has changed in the old system since the last import."""

from collections.abc import Sequence
from datetime import datetime

from billing.collection.bills import close_bill
from billing.collection.changes import Changes, changing
from billing.collection.locks import lock_subscriptions
from billing.collection.payments import pay_outside
from billing.models import Hold, Trigger
from billing.subscriptions.adopt import adopt_agreement
from billing.subscriptions.dates import release_date_hold
from billing.subscriptions.ending import cancel, stop_renewing
from billing.subscriptions.importing.columns import Problem
from billing.subscriptions.importing.entries import END, Entry, stops
from billing.subscriptions.importing.rows import Row
from billing.subscriptions.importing.values import PAST_DUE
from billing.subscriptions.period_bills import issue_period_bill
from billing.subscriptions.quota import grants_for
from billing.subscriptions.standing import Standing, load_standings
from billing.subscriptions.upkeep import upkeep
from entitlements.grants import grant_all

REASON = "Changed in the old system."
BEING_PAID = "A payment of this subscription is being confirmed. Import it again when it is."


def update_all_imported(entries: Sequence[Entry], now: datetime, actor: str) -> list[Problem]:
    if not entries:
        return []
    by_id = {entry.subscription_id: entry for entry in entries}
    problems = []
    with changing(now, actor, REASON) as changes:
        subscriptions = lock_subscriptions(changes, by_id).values()
        for standing in load_standings(changes, subscriptions):
            entry = by_id[standing.subscription.id]
            if standing.open_attempts and END in entry.changed:
                problems.append(Problem(entry.row.line, END, BEING_PAID))
            else:
                _update(changes, standing, entry)
        upkeep(changes, load_standings(changes, subscriptions))
    return problems


def _update(changes: Changes, standing: Standing, entry: Entry) -> None:
    subscription, row = standing.subscription, entry.row
    changes.log(subscription, "import_changes", ", ".join(entry.changed))
    if "plan" in entry.changed or "amount" in entry.changed:
        _change_terms(changes, standing, row)
    if "anchor" in entry.changed and row.anchor:
        subscription.anchor = row.anchor
    if "notified_at" in entry.changed:
        subscription.notified_at = row.notified_at
    paid_through = _follow_period(changes, standing, row) if END in entry.changed else None
    paid_through = paid_through or standing.paid_through
    if "agreement_no" in entry.changed:
        _change_agreement(changes, standing, row.agreement_no)
    if "status" in entry.changed and subscription.hold == Hold.IMPORT:
        subscription.link_only_from = paid_through if row.status == PAST_DUE else None
    _follow_cancellation(changes, standing, entry, paid_through)


def _is_next_period(standing: Standing, row: Row) -> bool:
    """Most of it lies past what we know to be paid."""
    start, end = row.period
    return start + (end - start) / 2 > standing.paid_through and (
        start > standing.subscription.current_period_start
    )


def _change_terms(changes: Changes, standing: Standing, row: Row) -> None:
    subscription, old = standing.subscription, standing.subscription.plan
    subscription.renewal_plan = row.plan
    subscription.renewal_amount = row.plan.amount if row.amount is None else row.amount
    if _is_next_period(standing, row) or standing.prepaid:
        return
    subscription.plan, subscription.amount = row.plan, subscription.renewal_amount
    extra = {
        meter: quantity - old.allowances.get(meter, 0)
        for meter, quantity in row.plan.allowances.items()
        if quantity > old.allowances.get(meter, 0)
    }
    if extra and row.plan != old:
        span, source = row.period, subscription.id
        grants = grants_for(subscription, "upgrade", extra, span, source=source, refill=old.refill)
        grant_all(grants, changes.now)


def _follow_period(changes: Changes, standing: Standing, row: Row) -> datetime | None:
    """Returns the new end of what is paid for, if it has moved."""
    subscription, (start, end) = standing.subscription, row.period
    is_next = _is_next_period(standing, row)
    is_correction = not standing.prepaid and end > subscription.current_period_start
    is_correction &= end > standing.paid_through or (
        subscription.hold == Hold.IMPORT and start == subscription.current_period_start
    )
    if not (is_next or is_correction):
        return None
    if unpaid := standing.unpaid():
        close_bill(changes, unpaid, "The old system has collected for this time.")
    if subscription.hold == Hold.DATE_AHEAD:
        release_date_hold(changes, standing)
    if is_next:
        start = max(start, standing.paid_through)
        bill = issue_period_bill(changes, standing, start, end=end, replaces=unpaid)
        if bill.amount:
            pay_outside(changes, bill, Trigger.ELSEWHERE)
    else:
        subscription.current_period_end = subscription.paid_through = end
    if agreement := standing.agreement:
        # Its date was a guess from the old period. The channel is asked before the next bill.
        agreement.next_charge_date = agreement.planned_date = None
    return end


def _change_agreement(changes: Changes, standing: Standing, agreement_no: str) -> None:
    old = standing.agreement
    if old and old.agreement_no == agreement_no:
        return
    if old:
        # Not unsigned: that cannot be undone, and the file may be wrong.
        changes.move(old.revoke, changes.now)
    new = adopt_agreement(changes, standing.subscription, agreement_no)
    new.next_charge_date = new.planned_date = None


def _follow_cancellation(
    changes: Changes, standing: Standing, entry: Entry, paid_through: datetime
) -> None:
    subscription = standing.subscription
    is_held = subscription.hold == Hold.IMPORT
    if stops(entry.terms) and not stops(entry.before) and not subscription.ends_at:
        if any(bill.paid_automatically for bill in standing.prepaid):
            cancel(changes, standing, at_period_end=True)
            return
        subscription.cancel_at_period_end = True
        subscription.canceled_at, subscription.renew_at = changes.now, None
        changes.emit("subscription.cancellation_scheduled", subscription)
        if not is_held:
            stop_renewing(changes, standing, REASON)
    elif stops(entry.before) and not stops(entry.terms) and is_held:
        subscription.cancel_at_period_end = False
        subscription.canceled_at = subscription.ends_at = None
    if subscription.cancel_at_period_end:
        subscription.ends_at = paid_through
