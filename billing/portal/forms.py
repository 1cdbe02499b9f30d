from typing import Any, Self

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from billing import tax_invoices
from billing.models import TaxInvoice
from config.core.errors import DomainError

BAD_TAX_NUMBER = _("Enter the company's tax number, usually 18 letters and digits.")


class PortalForm(forms.Form):
    template_name = "portal/parts/fields.html"


class TaxInvoiceForm(PortalForm):
    buyer = forms.ChoiceField(
        label=_("Issued to"), choices=[("company", _("A company")), ("person", _("A person"))]
    )
    title = forms.CharField(label=_("Invoice title"), max_length=tax_invoices.MAX_TITLE_LENGTH)
    tax_number = forms.CharField(
        label=_("Tax number"), help_text=_("For companies only."), max_length=50, required=False
    )

    @classmethod
    def like(cls, earlier: TaxInvoice | None, data: QueryDict | None) -> Self:
        if earlier is None:
            return cls(data)
        initial = {"title": earlier.title, "tax_number": earlier.tax_number}
        return cls(
            data, initial={**initial, "buyer": "company" if earlier.tax_number else "person"}
        )

    def clean_tax_number(self) -> str:
        if self.cleaned_data.get("buyer") != "company":
            return ""
        try:
            if number := tax_invoices.clean_tax_number(self.cleaned_data["tax_number"]):
                return number
        except DomainError:
            pass
        raise forms.ValidationError(BAD_TAX_NUMBER)

    def request(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("title", "tax_number")}


class AppealForm(PortalForm):
    message = forms.CharField(
        label=_("What happened?"),
        help_text=_(
            "If you have paid, include Alipay's transaction number. Never send a password."
        ),
        max_length=2000,
        widget=forms.Textarea({"rows": 6}),
    )
