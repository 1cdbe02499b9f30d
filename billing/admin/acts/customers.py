"""Help for one customer or subscription."""

from datetime import timedelta

from django import forms
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, choice_of, download
from billing.admin.evidence import evidence
from billing.admin.roles import ADMINISTRATORS, FINANCE, SUPPORT, Staff
from billing.collection.unit_of_work import unit_of_work
from billing.models import (
    AgreementStatus,
    CaseKind,
    Customer,
    Hold,
    Subscription,
    SubscriptionStatus,
)
from billing.operations import query_signing
from billing.reconciliation.metrics import DOUBLE_CHARGE
from billing.subscriptions.cancellation import undo_cancellation
from billing.subscriptions.customers import erase_customer
from billing.subscriptions.holds import extend_grace, resolve_date_ahead
from billing.subscriptions.renewals import renewals_for
from config.core.ids import new_id
from entitlements.grants import grant_goodwill
from entitlements.models import Resource
from notifications.models import NoticeRecord
from notifications.outbox import resend_notice

TOPICS = (DOUBLE_CHARGE, "unwanted_renewal", "not_received", "other")


def meters() -> list[tuple[str, str]]:
    return list(Resource.objects.values_list("meter", "meter").distinct().order_by("meter"))


class AskAboutSubscription(Act):
    title = _("Ask the channel about it")
    explanation = _(
        "Asks whether it has been signed, renewed or cancelled there. It never charges."
    )
    commits_itself = True

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        is_signing = row.agreements.filter(status=AgreementStatus.PENDING).exists()
        return is_signing or renewals_for(row.channel).is_managed

    def run(self) -> None:
        query_signing(subscription_id=self.row.id, actor=self.staff.actor, now=self.now)


class ExtendGrace(Act):
    title = _("Extend grace")
    explanation = _(
        "Keeps the customer in grace while unpaid. It adds no quota and waives nothing."
    )
    roles = SUPPORT
    days = forms.IntegerField(min_value=1, max_value=60, initial=3)

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        return row.renews

    def run(self) -> None:
        start = max(self.now, self.row.paid_through or self.now)
        until = start + timedelta(days=self.cleaned_data["days"])
        extend_grace(subscription_id=self.row.id, until=until, **self.signed)


class UndoCancellation(Act):
    title = _("Undo the cancellation")
    explanation = _("The subscription renews again, by pay link until the customer signs anew.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        is_ours = not renewals_for(row.channel).is_managed
        return is_ours and row.cancel_at_period_end and row.status != SubscriptionStatus.CANCELED

    def run(self) -> None:
        undo_cancellation(subscription_id=self.row.id, **self.signed)


class SettleDateAhead(Act):
    title = _("Say whether it was collected")
    explanation = _("Check the other system or Alipay's statement first. This lifts the hold.")
    roles = FINANCE
    finding = choice_of("finding", ["owed", "collected"])

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        return row.hold == Hold.DATE_AHEAD

    def run(self) -> None:
        collected = self.cleaned_data["finding"] == "collected"
        resolve_date_ahead(subscription_id=self.row.id, was_collected=collected, **self.signed)


class GiveGoodwill(Act):
    title = _("Give goodwill quota")
    explanation = _("Adds free quota, which works whatever the customer's tier.")
    roles = SUPPORT
    meter = forms.ChoiceField(choices=meters)
    quantity = forms.IntegerField(min_value=1, max_value=10**12)
    days = forms.IntegerField(min_value=1, max_value=3650, initial=30)

    def run(self) -> None:
        meter, quantity, days = (self.cleaned_data[name] for name in ("meter", "quantity", "days"))
        ends_at = self.now + timedelta(days=days)
        grant_goodwill(self.row.id, meter, quantity, ends_at, self.staff.actor, self.now)


class LogComplaint(Act):
    title = _("Log a complaint")
    explanation = _("Opens a case, from which the evidence can be exported.")
    topic = choice_of("topic", TOPICS)

    def run(self) -> Outcome:
        facts = {"topic": self.cleaned_data["topic"], "message": self.cleaned_data["reason"]}
        with unit_of_work(self.now, self.staff.actor) as uow:
            case = uow.open_case(CaseKind.COMPLAINT, new_id("cmp"), self.row, **facts)
            case.owner = self.staff.user
        self.row = case
        return None


class ExportEvidence(Act):
    title = _("Export evidence")
    explanation = _(
        "Downloads a workbook of this customer's consent, agreements, notices, payments and usage. "
        "It holds personal data."
    )

    @classmethod
    def is_offered(cls, row: object, staff: Staff) -> bool:
        return bool(getattr(row, "customer_id", True))

    def run(self) -> Outcome:
        return download(evidence(self.owners()["customer_id"], self.staff))


class EraseCustomer(Act):
    title = _("Erase personal data")
    explanation = _(
        "Removes the name, email and phone for good. Bills and history stay, and a running "
        "subscription goes on renewing."
    )
    roles = ADMINISTRATORS
    is_grave = True

    @classmethod
    def is_offered(cls, row: Customer, staff: Staff) -> bool:
        return row.recipient.erased_at is None

    def run(self) -> None:
        erase_customer(self.row, **self.signed)


class ResendNotice(Act):
    title = _("Resend the notice")
    explanation = _("Sends this notice again, to the customer's present addresses.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: NoticeRecord, staff: Staff) -> bool:
        return row.is_true_at(staff.now)

    def owners(self) -> dict[str, str]:
        return {
            "customer_id": self.row.recipient_id,
            "subscription_id": self.row.values.get("subscription") or "",
            "bill_id": self.row.values.get("bill") or "",
        }

    def run(self) -> None:
        resend_notice(self.row.id, self.now)
