"""Sending a customer to Alipay and taking them back. Coming back grants nothing by itself.

Alipay gets a short return address with no token in it. A cookie remembers the page.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import segno
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from billing import operations
from billing.channels.protocol import Link
from billing.collection.agreements import check_agreements
from billing.models import AgreementStatus, Bill, Subscription
from billing.models.bill import IN_FLIGHT
from billing.portal.pulse import pulse_of
from billing.portal.visit import ACTOR, TooManyActs, Visit, begin_visit, public_page, show
from billing.subscriptions.signing import offer_signing
from config.core.ids import new_id

COOKIE = "portal_return"
COOKIE_SECONDS = 3600

# What every operation that makes a link takes: client, return_url, actor and now.
Trip = dict[str, Any]


def hand_off(
    visit: Visit, page: str, get_link: Callable[[Trip], Link | None], *, returns: bool = True
) -> HttpResponse:
    """The customer ends up on `page`."""
    path = f"/portal/back/{new_id('trip')}"
    return_url = settings.TIDEOVER_PUBLIC_URL + path
    link = get_link({"client": visit.client, "return_url": return_url, **visit.acting})
    if link is None:
        return visit.go(page)
    is_page = link.url.startswith(("http://", "https://"))
    if link.scan or not is_page or not returns:
        context: dict[str, Any] = {
            "link": link,
            "is_page": is_page,
            "code": _qr_code(link),
            "next": visit.home + page,
        }
        response = visit.show("handoff", watch=True, pulse=pulse_of(visit.customer), **context)
    else:
        response = HttpResponseRedirect(link.url)
    response.set_signed_cookie(
        COOKIE,
        visit.home + page,
        max_age=COOKIE_SECONDS,
        path=path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def pay(visit: Visit, bill: Bill, page: str = "", *, sign: bool = False) -> HttpResponse:
    return hand_off(
        visit, page, lambda trip: operations.pay_bill(bill_id=bill.id, sign=sign, **trip).link
    )


def sign(visit: Visit, subscription: Subscription, page: str = "") -> HttpResponse:
    return hand_off(
        visit, page, lambda trip: offer_signing(subscription_id=subscription.id, **trip)[1]
    )


def confirm_at_channel(
    visit: Visit, page: str, offer: Callable[..., Link | None], **terms: object
) -> HttpResponse:
    """Alipay's pages for a subscription that it manages lead nowhere afterwards."""
    link = offer(client=visit.client, **terms, **visit.acting)
    return hand_off(visit, page, lambda _: link, returns=False)


@public_page
def come_back(request: HttpRequest, trip: str) -> HttpResponse:
    """Alipay's own browser has no cookie, and is told to go back to the first one."""
    page = request.get_signed_cookie(COOKIE, default=None, max_age=COOKIE_SECONDS)
    if page is None:
        return show(request, "returned")
    visit = begin_visit(request, token=page.split("/")[2])
    if isinstance(visit, Visit):
        with suppress(TooManyActs):
            visit.count_act()
            _ask_alipay(visit)
    return HttpResponseRedirect(page)


def _ask_alipay(visit: Visit) -> None:
    """Once, since its notification may be late. Tasks ask from then on."""
    customer = visit.customer
    for id in customer.bills.filter(status__in=IN_FLIGHT).values_list("id", flat=True):
        operations.query_now(bill_id=id, **visit.acting)
    pending = customer.agreements.filter(status=AgreementStatus.PENDING)
    for id in set(pending.exclude(subscription=None).values_list("subscription_id", flat=True)):
        operations.query_signing(subscription_id=id, **visit.acting)
    if others := list(pending.filter(subscription=None)):
        check_agreements(others, visit.now, ACTOR)


def _qr_code(link: Link) -> str:
    """Empty for a link that is opened instead, or is too long for any code."""
    with suppress(segno.DataOverflowError):
        if link.scan:
            return segno.make_qr(link.url, error="l").svg_data_uri(light="#fff")
    return ""
