from django.http import HttpResponse

from billing.models import CaseKind, CaseStatus
from billing.portal import overview
from billing.portal.visit import Visit, customer_page
from entitlements.reading import read_entitlement

RECENT_BILLS = 4


@customer_page("GET")
def home(visit: Visit) -> HttpResponse:
    customer, now = visit.customer, visit.now
    unpaid = overview.unpaid_bills(customer, now)
    subscriptions = {
        each.id: overview.subscribed(each, unpaid, now)
        for each in overview.current_subscriptions(customer)
    }
    # A first bill is paid at checkout, which states the terms.
    owed = [
        (each, subscriptions.get(each.bill.subscription_id or ""))
        for each in unpaid
        if each.needs_attention and not overview.is_at_checkout(each.bill)
    ]
    paid = overview.just_paid(customer, now)
    waiting = (
        any(each.attempt for each in unpaid)
        or any(each.is_signing for each in subscriptions.values())
        or (paid and paid.awaits_delivery)
    )
    return visit.show(
        "home",
        name=customer.recipient.name,
        owed=owed,
        subscriptions=subscriptions.values(),
        paid=paid,
        meters=read_entitlement(customer.id, now)["meters"].items(),
        bills=overview.listed_bills(customer)[:RECENT_BILLS],
        appeal=customer.cases.filter(kind=CaseKind.APPEAL, status=CaseStatus.OPEN).first(),
        watch=waiting,
    )


@customer_page("GET")
def pulse(visit: Visit) -> HttpResponse:
    """What a waiting page polls. It never reaches the channel."""
    return HttpResponse(str(visit.pulse), content_type="text/plain")
