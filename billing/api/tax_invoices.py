from collections.abc import Callable

from django.core.validators import URLValidator
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing import tax_invoices
from billing.api.fields import AmountField, bill_named
from billing.models import TaxInvoice
from config.api.views import RecordViewSet, audit, idempotent, parse, post_action


class NewTaxInvoice(serializers.Serializer[None]):
    bill = serializers.CharField(max_length=255)
    title = serializers.CharField(max_length=tax_invoices.MAX_TITLE_LENGTH)
    tax_number = serializers.CharField(
        max_length=50, default="", allow_blank=True, help_text="Left out for a person."
    )


class IssuedInvoice(serializers.Serializer[None]):
    number = serializers.CharField(max_length=100)
    url = serializers.CharField(
        max_length=2000,
        default="",
        validators=[URLValidator(["http", "https"])],
        help_text="Where the customer downloads it.",
    )


class InvoiceRejection(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=500, help_text="The customer sees it.")


class RedLetterInvoice(serializers.Serializer[None]):
    number = serializers.CharField(max_length=100)
    amount = AmountField(min_value=1)


class TaxInvoiceSerializer(serializers.ModelSerializer[TaxInvoice]):
    class Meta:
        model = TaxInvoice
        fields = [
            *("id", "bill", "customer", "status", "title", "tax_number", "amount", "currency"),
            *("number", "url", "rejection", "amount_to_reverse", "reversals", "issued_at"),
            "created_at",
        ]


class TaxInvoices(RecordViewSet[TaxInvoice]):
    queryset = TaxInvoice.objects.all()
    serializer_class = TaxInvoiceSerializer
    filterset_fields = ["bill", "customer", "status"]

    @extend_schema(request=NewTaxInvoice, responses={201: TaxInvoiceSerializer})
    @idempotent()
    def create(self, request: Request) -> Response:
        data = parse(NewTaxInvoice, request.data)
        bill = bill_named(data.pop("bill"))
        invoice = tax_invoices.request_invoice(bill_id=bill.id, **audit(request), **data)
        return self.present(invoice, 201)

    @post_action(request=IssuedInvoice)
    def issue(self, request: Request, pk: str) -> Response:
        """Reports the invoice that your invoicing system issued."""
        return self._record(tax_invoices.record_issue, IssuedInvoice)

    @post_action(request=InvoiceRejection)
    def reject(self, request: Request, pk: str) -> Response:
        """Lets the customer correct a request that cannot be issued."""
        return self._record(tax_invoices.reject_request, InvoiceRejection)

    @post_action(request=RedLetterInvoice)
    def reverse(self, request: Request, pk: str) -> Response:
        """Reports a red-letter invoice."""
        return self._record(tax_invoices.record_reversal, RedLetterInvoice)

    def _record(
        self, operation: Callable[..., None], body: type[serializers.Serializer[None]]
    ) -> Response:
        invoice, data = self.get_object(), parse(body, self.request.data)
        operation(invoice_id=invoice.id, **audit(self.request), **data)
        return self.present(invoice)
