"""Refunds above the limit need a second person.

The limit is tested on what an operation really refunds: it runs, is measured, and is rolled back
if it went over. Earlier refunds count too, so splitting one gains nothing.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from billing.collection.refunds import request_refund
from billing.collection.unit_of_work import unit_of_work
from billing.models import (
    ApprovalKind,
    ApprovalStatus,
    Refund,
    RefundApproval,
    RefundCause,
    RefundStatus,
)
from billing.subscriptions.cancellation import cancel_subscription, refund_and_cancel
from config.core.errors import Conflict
from config.core.money import format_money
from config.db.locks import lock_until_commit
from notifications.alerts import alert_staff

COUNTED_FOR = timedelta(days=30)
CHOSEN = (RefundCause.REQUESTED, RefundCause.CANCELLATION)


@transaction.atomic
def refund_or_ask(wish: RefundApproval) -> bool:
    """Carries out an unsaved wish and returns True, or saves it for a second person."""
    with transaction.atomic():
        made = _carry_out(wish, wish.asked_by, wish.created_at)
        if not made or _counted_with(made, wish) <= settings.REFUND_APPROVAL_ABOVE:
            return True
        transaction.set_rollback(True)
    waiting = RefundApproval.objects.filter(
        status=ApprovalStatus.PENDING, customer=wish.customer_id
    )
    if waiting.filter(bill=wish.bill_id).exists():
        raise Conflict(_("A refund of this is already waiting for approval."))
    wish.amount = sum(refund.amount for refund in made)
    wish.save()
    with unit_of_work(wish.created_at, wish.asked_by) as uow:
        uow.log(wish, "wait")
    body = f"{wish.asked_by} asks to refund {format_money(wish.amount, 'CNY')}: {wish.id}."
    alert_staff(wish.id, "A refund needs approval", body, wish.created_at)
    return False


@transaction.atomic
def decide(approval_id: str, *, approve: bool, actor: str, now: datetime) -> None:
    wish = RefundApproval.objects.select_for_update().get(id=approval_id)
    if wish.status != ApprovalStatus.PENDING:
        raise Conflict(_("Someone has decided this already."))
    wish.status = ApprovalStatus.APPROVED if approve else ApprovalStatus.REJECTED
    wish.decided_by, wish.decided_at = actor, now
    wish.save()
    if approve and sum(refund.amount for refund in _carry_out(wish, actor, now)) > wish.amount:
        raise Conflict(_("This would now refund more than was asked. Reject it and ask again."))


def _carry_out(wish: RefundApproval, actor: str, now: datetime) -> list[Refund]:
    """Returns the refunds that it made."""
    lock_until_commit(f"staff-refund:{wish.customer_id}")
    refunds = Refund.objects.filter(bill__customer=wish.customer_id)
    before = list(refunds.values_list("id", flat=True))
    bill_id, reason = wish.bill_id or "", wish.reason
    if wish.kind == ApprovalKind.REFUND:
        request_refund(bill_id=bill_id, amount=wish.amount, reason=reason, actor=actor, now=now)
    elif wish.kind == ApprovalKind.REFUND_AND_CANCEL:
        refund_and_cancel(bill_id=bill_id, reason=reason, actor=actor, now=now)
    else:
        cancel_subscription(
            subscription_id=wish.subscription_id or "",
            at_period_end=wish.kind == ApprovalKind.CANCEL,
            reason=reason,
            actor=actor,
            now=now,
        )
    return list(refunds.filter(actor=actor).exclude(id__in=before))


def _counted_with(made: list[Refund], wish: RefundApproval) -> int:
    """Every refund of the same bills, and the customer's other recent ones."""
    recent = Q(created_at__gt=wish.created_at - COUNTED_FOR)
    refunds = Refund.objects.filter(
        recent | Q(bill__in=[refund.bill_id for refund in made]),
        Q(cause__in=CHOSEN) | Q(id__in=[refund.id for refund in made]),
        bill__customer=wish.customer_id,
    )
    return sum(refunds.exclude(status=RefundStatus.FAILED).values_list("amount", flat=True))
