from datetime import timedelta

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils.timezone import localtime

from billing.portal.appeals import send_appeal
from billing.portal.export import export_of
from billing.portal.forms import AppealForm
from billing.portal.paging import page_of
from billing.portal.visit import Visit, customer_page
from entitlements.models import UsageEntry
from entitlements.summaries import summarize
from notifications.inbox import inbox

USAGE_DAYS = 30


@customer_page("GET")
def usage(visit: Visit) -> HttpResponse:
    midnight = localtime(visit.now).replace(hour=0, minute=0, second=0, microsecond=0)
    since = midnight - timedelta(days=USAGE_DAYS - 1)
    entries = UsageEntry.objects.filter(account=visit.customer.id, occurred_at__gte=since)
    return visit.show("usage", days=USAGE_DAYS, rows=summarize(entries, ["day", "resource"])[::-1])


@customer_page("GET")
def notices(visit: Visit) -> HttpResponse:
    return visit.show("notices", **page_of(visit, inbox(visit.customer.id)))


@customer_page("GET", "POST")
def appeal(visit: Visit, id: str = "") -> HttpResponse:
    bill = get_object_or_404(visit.customer.bills, id=id) if id else None
    form = AppealForm(visit.form_data)
    if form.is_valid():
        send_appeal(visit.customer, bill, form.cleaned_data["message"], **visit.acting)
        return visit.go(done="appealed")
    return visit.show("appeal", 400 if form.errors else 200, bill=bill, form=form)


@customer_page("GET")
def export(visit: Visit) -> HttpResponse:
    visit.count_act()
    return JsonResponse(
        export_of(visit.customer),
        json_dumps_params={"ensure_ascii": False, "indent": 2},
        headers={"Content-Disposition": 'attachment; filename="billing-data.json"'},
    )
