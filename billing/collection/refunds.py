"""Deciding and recording refunds. `refund_calls` carries them out."""

from collections.abc import Callable
from datetime import datetime

from django.db.models import Q

from billing.collection.locks import attempts_of, lock_bill
from billing.collection.notices import tell_about
from billing.collection.pauses import lift_pauses
from billing.collection.unit_of_work import UnitOfWork, unit_of_work
from billing.models import (
    Attempt,
    AttemptStatus,
    Bill,
    BillStatus,
    CaseKind,
    PauseCause,
    Refund,
    RefundCause,
    Trigger,
)
from billing.models.attempt import OUTSIDE
from billing.models.refund import UNFINISHED
from config.core.errors import Conflict, DomainError

BY_HAND = (Trigger.OFFLINE, Trigger.ELSEWHERE)
# The kinds of bill that refund only their unused part. Each function takes what is being refunded
# out of the customer's balance, and says how much is still unused.
UNUSED_PARTS: dict[str, Callable[[UnitOfWork, Bill], int]] = {}


class NothingToRefund(Conflict):
    code = "nothing_to_refund"


class RefundExceedsPayment(DomainError):
    code = "refund_exceeds_payment"


def request_refund(
    *, bill_id: str, amount: int | None, reason: str, actor: str, now: datetime
) -> Refund:
    """Without an amount, refunds all that is left. A sweep sends it."""
    with unit_of_work(now, actor, reason) as uow:
        return refund_bill(uow, lock_bill(uow, bill_id), amount, RefundCause.REQUESTED)


def refund_bill(uow: UnitOfWork, bill: Bill, amount: int | None, cause: str) -> Refund:
    attempt = _refundable_attempt(uow, bill)
    if attempt is None or not (left := _left_to_refund(uow, attempt)):
        raise NothingToRefund("No money paid on this bill is left to refund.", param="bill")
    if amount is not None and amount > left:
        message = f"amount: Only {left} is left to refund, counting refunds under way."
        raise RefundExceedsPayment(message, param="amount", refundable=left)
    refund = start_refund(uow, attempt, left if amount is None else amount, cause)
    if bill.paid_at and bill.kind in UNUSED_PARTS:
        UNUSED_PARTS[bill.kind](uow, bill)
    return refund


def refundable_amount(uow: UnitOfWork, bill: Bill) -> int:
    attempt = _refundable_attempt(uow, bill)
    return _left_to_refund(uow, attempt) if attempt else 0


def _left_to_refund(uow: UnitOfWork, attempt: Attempt) -> int:
    left, unused = attempt.amount - attempt.refunds_committed, UNUSED_PARTS.get(attempt.bill.kind)
    return min(left, unused(uow, attempt.bill)) if unused and not attempt.is_surplus else left


def _refundable_attempt(uow: UnitOfWork, bill: Bill) -> Attempt | None:
    """A surplus whose automatic refund failed goes back before the bill's own payment."""
    holding = [
        attempt
        for attempt in attempts_of(uow, bill)
        if attempt.status == AttemptStatus.SUCCEEDED and attempt.refunds_committed < attempt.amount
    ]
    return max(holding, key=lambda attempt: attempt.is_surplus, default=None)


def start_refund(
    uow: UnitOfWork, attempt: Attempt, amount: int, cause: str, reason: str = ""
) -> Refund:
    bill = attempt.bill
    uow.flush()
    refund = Refund(
        refund_no=f"{attempt.order_no}R{attempt.refunds.count() + 1}",
        bill=bill,
        attempt=attempt,
        amount=amount,
        currency=attempt.currency,
        cause=cause,
        reason=reason or uow.reason,
        actor=uow.actor,
        next_action_at=uow.now,
        created_at=uow.now,
    )
    uow.add(refund)
    attempt.refunds_committed += amount
    if not attempt.is_surplus and attempt.refunds_committed == attempt.amount:
        uow.transition(bill.start_refund)
    if cause == RefundCause.CHANNEL or attempt.trigger in OUTSIDE:
        complete_refund(uow, refund)
    if attempt.trigger in BY_HAND and cause != RefundCause.REQUESTED:
        # No money moves until someone sends it, and nobody on the staff asked for this.
        uow.open_case(CaseKind.REFUND_BY_HAND, refund.refund_no, refund)
    return refund


def complete_refund(uow: UnitOfWork, refund: Refund) -> None:
    attempt, bill = refund.attempt, refund.bill
    uow.transition(refund.succeed, uow.now)
    uow.resolve_case(CaseKind.REFUND_STUCK, refund.refund_no)
    tell_about(uow, bill, "refund", refund.id, amount=refund.amount, surplus=attempt.is_surplus)
    for earlier in attempt.refunds.filter(status="failed", amount__lte=refund.amount):
        uow.resolve_case(CaseKind.REFUND_FAILED, earlier.refund_no)
    if not attempt.is_surplus:
        bill.refunded_amount += refund.amount
        bill.fulfilment_due_at = uow.now
        if bill.refunded_amount == bill.amount:
            uow.transition(bill.mark_refunded)
    elif attempt.refunds_committed == attempt.amount:
        uow.resolve_case(CaseKind.DUPLICATE_PAYMENT, attempt.order_no)
        lift_pauses(uow, Q(cause=PauseCause.DOUBLE_PAYMENT, reason=attempt.order_no))


def fail_refund(uow: UnitOfWork, refund: Refund) -> None:
    attempt, bill = refund.attempt, refund.bill
    uow.transition(refund.fail, reason=refund.error_code)
    uow.resolve_case(CaseKind.REFUND_STUCK, refund.refund_no)
    attempt.refunds_committed -= refund.amount
    if bill.status == BillStatus.REFUNDING and not attempt.is_surplus:
        uow.transition(bill.keep_payment)
    bill.fulfilment_due_at = uow.now
    # It may have been refused because someone had refunded the trade at the channel.
    attempt.next_action_at = uow.now
    uow.open_case(CaseKind.REFUND_FAILED, refund.refund_no, refund, code=refund.error_code)
    note_reported_refunds(uow, attempt, 0)


def note_reported_refunds(
    uow: UnitOfWork, attempt: Attempt, total: int, refund_no: str = ""
) -> None:
    """Records what the channel says has been refunded in all, beyond what we asked for."""
    attempt.refunds_reported = max(attempt.refunds_reported, min(total, attempt.amount))
    if refund_no:
        for ours in uow.track(attempt.refunds.filter(refund_no=refund_no)):
            if ours.status in UNFINISHED:
                ours.attempt, ours.bill = attempt, attempt.bill
                complete_refund(uow, ours)
    unexplained = attempt.refunds_reported - attempt.refunds_committed
    if unexplained > 0:
        reason = "Refunded at the channel."
        refund = start_refund(uow, attempt, unexplained, RefundCause.CHANNEL, reason)
        refund.channel_refund_no = refund_no
