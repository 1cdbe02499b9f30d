"""Opening and closing attempts. An attempt is one order number at the channel."""

from datetime import datetime, timedelta
from typing import Any

from billing.channels.protocol import Order
from billing.collection.locks import open_attempt_of
from billing.collection.unit_of_work import UnitOfWork
from billing.models import Attempt, AttemptStatus, Bill


def order_number(bill_number: str, attempt_no: int) -> str:
    return f"{bill_number}A{attempt_no}"


def next_order_no(bill: Bill) -> str:
    return order_number(bill.number, bill.attempt_count + 1)


def expiry(now: datetime, life: timedelta) -> datetime:
    # The wire carries whole seconds.
    return (now + life).replace(microsecond=0)


def open_attempt(uow: UnitOfWork, bill: Bill, trigger: str, **fields: Any) -> Attempt:
    """Starts the bill's next attempt. A bill has only one open at a time."""
    defaults = {
        "order_no": next_order_no(bill),
        "channel": bill.channel,
        "actor": uow.actor,
        "expires_at": uow.now,
        "next_action_at": uow.now,
    }
    attempt = Attempt(
        bill=bill,
        attempt_no=bill.attempt_count + 1,
        trigger=trigger,
        request_id=uow.request_id,
        amount=bill.amount,
        currency=bill.currency,
        subject=bill.description,
        bill_status_before=bill.status,
        created_at=uow.now,
        **{**defaults, **fields},
    )
    uow.transition(bill.start_attempt, attempt.order_no)
    return uow.add(attempt)


def order_of(attempt: Attempt) -> Order:
    return Order(
        order_no=attempt.order_no,
        amount=attempt.amount,
        currency=attempt.currency,
        subject=attempt.subject,
        expires_at=attempt.expires_at,
        agreement_no=attempt.agreement_no,
        extras=attempt.extras,
    )


def close_open_attempt(uow: UnitOfWork, bill: Bill) -> None:
    """Starts closing an attempt that its bill no longer needs.

    It stays open until the channel proves it paid or failed.
    """
    attempt = open_attempt_of(uow, bill)
    if attempt and attempt.status != AttemptStatus.CLOSING:
        uow.transition(attempt.start_closing, uow.now)
