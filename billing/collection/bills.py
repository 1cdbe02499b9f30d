"""Issuing and closing bills of any kind."""

from datetime import datetime
from typing import Any

from billing.channels.registry import channel_rules
from billing.collection import timing
from billing.collection.attempts import call_off_open_attempt
from billing.collection.batches import BATCH, work_on_due_bills
from billing.collection.changes import Changes
from billing.collection.notices import withdraw_demands
from billing.collection.payments import mark_paid, solve_failure_cases
from billing.models import Agreement, Bill
from billing.models.bill import IN_FLIGHT


def bill_number(changes: Changes, owner_id: str, *parts: object) -> str:
    """From what the bill is for and never from chance, so a restored backup repeats it."""
    return "_".join([changes.prefix + owner_id.rpartition("_")[2], *map(str, parts)])


def issue_bill(changes: Changes, **fields: Any) -> Bill:
    """A bill of nothing is paid at once."""
    bill = changes.add(Bill(created_at=changes.now, **fields))
    if not bill.amount:
        mark_paid(changes, bill, changes.now)
    return bill


def charge_at_once(changes: Changes, bill: Bill, agreement: Agreement) -> None:
    """For agreements with no cycle, where the channel itself gives the payer notice."""
    bill.agreement = agreement
    bill.channel = agreement.channel
    bill.noticed_at = changes.now
    bill.charge_until = bill.expires_at
    bill.next_retry_at = timing.within_hours(changes.now, channel_rules(agreement.channel))


def close_bill(changes: Changes, bill: Bill, reason: str = "") -> None:
    """Nothing is owed any more. Money that still arrives is refunded."""
    was_in_flight = bill.status in IN_FLIGHT
    changes.move(bill.close, changes.now, reason=reason)
    bill.follow_up_at = changes.now
    withdraw_demands(changes, bill)
    solve_failure_cases(changes, bill)
    if was_in_flight:
        call_off_open_attempt(changes, bill)


def close_expired_bills(now: datetime) -> int:
    return work_on_due_bills(Bill.objects.all(), "expires_at", now, BATCH, _expire)[0]


def _expire(changes: Changes, bills: list[Bill]) -> list[Bill]:
    for bill in bills:
        if bill.status in IN_FLIGHT:
            # A payment begun in time is seen through.
            bill.expires_at = changes.now + 3 * timing.SLOT
        else:
            close_bill(changes, bill, "It was not paid in time.")
    return bills
