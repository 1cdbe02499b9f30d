"""Every act that can send money back, and the second person's decision."""

from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, YuanField, choice_of
from billing.admin.roles import FINANCE, Staff
from billing.models import (
    ApprovalKind,
    ApprovalStatus,
    Bill,
    RefundApproval,
    Subscription,
    SubscriptionStatus,
)
from billing.models.attempt import OUTSIDE
from billing.refunds.approvals import approve_refund, refund_or_ask_approval, reject_refund
from billing.refunds.requests import refundable_amount
from config.core.money import format_money


class LimitedAct(Act):
    is_grave = True

    def prepare(self) -> None:
        note = gettext("Refunds to one customer above %(limit)s in 30 days need a second person.")
        self.note = note % {"limit": format_money(settings.REFUND_APPROVAL_ABOVE, "CNY")}

    def wish(self, kind: str, **fields: Any) -> Outcome:
        wish = RefundApproval(
            kind=kind,
            reason=self.cleaned_data["reason"],
            asked_by=self.staff.actor,
            created_at=self.now,
            **{name: value or None for name, value in self.owners().items()},
            **fields,
        )
        if refund_or_ask_approval(wish):
            return None
        waits = gettext("Nothing has been refunded yet. %(amount)s is waiting for approval.")
        return waits % {"amount": format_money(wish.amount, "CNY")}


class Refund(LimitedAct):
    title = _("Refund")
    explanation = _(
        "Sends money back the way it came. A full refund withdraws the unused quota, and leaves "
        "the subscription running."
    )
    amount = YuanField(least=1)

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        return refundable_amount(row, staff.now) > 0

    def prepare(self) -> None:
        super().prepare()
        self.initial["amount"] = refundable_amount(self.row, self.now)
        if self.row.attempts.filter(trigger__in=OUTSIDE).exists():
            self.note = gettext("No channel carried this payment, so this only records the refund.")

    def clean_amount(self) -> int:
        amount: int = self.cleaned_data["amount"]
        if amount > (left := self.initial["amount"]):
            too_much = gettext("Only %(amount)s is left to refund.")
            raise forms.ValidationError(
                too_much % {"amount": format_money(left, self.row.currency)}
            )
        return amount

    def run(self) -> Outcome:
        return self.wish(ApprovalKind.REFUND, amount=self.cleaned_data["amount"])


class RefundAndCancel(LimitedAct):
    title = _("Refund and cancel")
    explanation = _(
        "Refunds what is left of this bill and any period paid ahead, ends the subscription now, "
        "and ends its agreement."
    )

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        is_live = row.subscription and row.subscription.status != SubscriptionStatus.CANCELED
        return bool(is_live) and refundable_amount(row, staff.now) > 0

    def run(self) -> Outcome:
        return self.wish(ApprovalKind.REFUND_AND_CANCEL)


class Cancel(LimitedAct):
    title = _("Cancel the subscription")
    explanation = _(
        "Stops renewing and ends the agreement. An unpaid next bill is closed, and a period that "
        "is paid for but has not begun is refunded."
    )
    timing = choice_of("timing", [ApprovalKind.CANCEL.value, ApprovalKind.CANCEL_NOW.value])

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        return bool(row.status != SubscriptionStatus.CANCELED)

    def run(self) -> Outcome:
        return self.wish(self.cleaned_data["timing"])


class Approve(Act):
    title = _("Approve the refund")
    explanation = _("Carries out the request. The money goes back to the customer.")
    roles = FINANCE

    @classmethod
    def is_offered(cls, row: RefundApproval, staff: Staff) -> bool:
        return row.status == ApprovalStatus.PENDING and row.asked_by != staff.actor

    def run(self) -> None:
        approve_refund(self.row.id, actor=self.staff.actor, now=self.now)


class Reject(Act):
    title = _("Reject the refund")
    explanation = _("Drops the request. Nothing is refunded or cancelled.")
    is_grave = True

    @classmethod
    def is_offered(cls, row: RefundApproval, staff: Staff) -> bool:
        may = staff.role in FINANCE or row.asked_by == staff.actor
        return may and row.status == ApprovalStatus.PENDING

    def run(self) -> None:
        reject_refund(self.row.id, actor=self.staff.actor, now=self.now)
