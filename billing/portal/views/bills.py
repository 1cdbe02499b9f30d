from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from billing import operations
from billing.models import AttemptStatus, Bill, TaxInvoice, TaxInvoiceStatus
from billing.portal import handoff, overview
from billing.portal.forms import TaxInvoiceForm
from billing.portal.paging import page_of
from billing.portal.visit import Visit, customer_page
from billing.tax_invoices import invoiceable_amount, request_invoice


def _own(visit: Visit, id: str) -> Bill:
    return get_object_or_404(visit.customer.bills, id=id)


@customer_page("GET")
def bills(visit: Visit) -> HttpResponse:
    return visit.show("bills", **page_of(visit, overview.listed_bills(visit.customer)))


@customer_page("GET", "POST")
def bill(visit: Visit, id: str) -> HttpResponse:
    """Once it is paid, this is its receipt, where its tax invoice is asked for."""
    bill = _own(visit, id)
    invoice = TaxInvoice.objects.filter(bill=bill).first()
    latest = invoice or visit.customer.tax_invoices.order_by("id").last()
    form = TaxInvoiceForm.like(latest, visit.form_data)
    if form.is_valid():
        request_invoice(bill_id=id, **form.request(), **visit.acting)
        return visit.go(f"bills/{id}/", done="invoice_requested")
    may_ask = invoice is None or invoice.status == TaxInvoiceStatus.REJECTED
    return visit.show(
        "bill",
        400 if form.errors else 200,
        bill=bill,
        name=visit.customer.recipient.name,
        payment=bill.attempts.filter(status=AttemptStatus.SUCCEEDED, is_surplus=False).first(),
        refunds=bill.refunds.order_by("id"),
        invoice=invoice,
        invoiceable=invoiceable_amount(bill) if may_ask else 0,
        form=form,
    )


@customer_page("POST")
def pay(visit: Visit, id: str) -> HttpResponse:
    bill = _own(visit, id)
    if overview.is_at_checkout(bill):
        return visit.go(f"checkout/{bill.subscription_id}/")
    return handoff.pay(visit, bill)


@customer_page("POST")
def retry(visit: Visit, id: str) -> HttpResponse:
    operations.retry_now(bill_id=_own(visit, id).id, **visit.acting)
    return visit.go(done="" if _own(visit, id).paid_at else "retried")
