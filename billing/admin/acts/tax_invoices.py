from django import forms
from django.utils.translation import gettext_lazy as _

from billing import tax_invoices
from billing.admin.acts.base import Act, YuanField
from billing.admin.roles import FINANCE, Staff
from billing.models import TaxInvoice, TaxInvoiceStatus


class RecordInvoice(Act):
    title = _("Record the invoice")
    explanation = _(
        "For an invoice that you have issued in your invoicing system. The customer is told."
    )
    roles = FINANCE
    number = forms.CharField(max_length=100)
    url = forms.URLField(max_length=2000, required=False, assume_scheme="https")

    @classmethod
    def is_offered(cls, row: TaxInvoice, staff: Staff) -> bool:
        return bool(row.status == TaxInvoiceStatus.REQUESTED)

    def run(self) -> None:
        tax_invoices.record_issue(
            invoice_id=self.row.id, actor=self.staff.actor, now=self.now, **self.values
        )


class RejectInvoice(Act):
    title = _("Send the request back")
    explanation = _("The customer sees your reason, and can correct the request.")
    roles = FINANCE

    @classmethod
    def is_offered(cls, row: TaxInvoice, staff: Staff) -> bool:
        return RecordInvoice.is_offered(row, staff)

    def run(self) -> None:
        tax_invoices.reject_request(invoice_id=self.row.id, **self.signed)


class RecordReversal(Act):
    title = _("Record a red-letter invoice")
    roles = FINANCE
    number = forms.CharField(max_length=100)
    amount = YuanField(least=1)

    @classmethod
    def is_offered(cls, row: TaxInvoice, staff: Staff) -> bool:
        return bool(row.status == TaxInvoiceStatus.REVERSAL_REQUESTED)

    def prepare(self) -> None:
        self.initial["amount"] = self.row.amount_to_reverse

    def run(self) -> None:
        tax_invoices.record_reversal(
            invoice_id=self.row.id, actor=self.staff.actor, now=self.now, **self.values
        )
