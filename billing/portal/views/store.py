"""Packs, credit and automatic top-up."""

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from billing.channels.protocol import Link
from billing.collection.unit_of_work import unit_of_work
from billing.models import Bill, BillKind, Pack
from billing.models.bill import UNPAID
from billing.portal import handoff
from billing.portal.forms import CreditForm, TopUpForm
from billing.portal.paging import page_of
from billing.portal.visit import ACTOR, Visit, customer_page
from billing.purchases import packs
from billing.purchases.credit import credit_balance, live_lots
from billing.purchases.top_up import set_up_top_up, spent_this_month, stop_top_up
from config.db.locks import advisory_lock


def require_offer(*names: str) -> None:
    if not settings.PORTAL_OFFERS.issuperset(names):
        raise Http404


def _orders(visit: Visit) -> int:
    return visit.customer.bills.filter(kind=BillKind.PACK).count()


def _open_order(visit: Visit, **terms: object) -> Bill | None:
    """A second click pays the first one's bill."""
    bills = visit.customer.bills.filter(status__in=UNPAID, expires_at__gt=visit.now)
    return bills.filter(**terms).first()


@customer_page("GET", "POST")
def store(visit: Visit) -> HttpResponse:
    customer, now = visit.customer, visit.now
    form = CreditForm(visit.form_data)
    if form.is_valid():
        require_offer("credit")
        amount = form.cleaned_data["amount"]
        with advisory_lock(f"order:{customer.id}"):
            bill = _open_order(visit, kind=BillKind.CREDIT, reference="", amount=amount)
            bill = bill or packs.buy_credit(customer_id=customer.id, amount=amount, **visit.acting)
        return handoff.pay(visit, bill)
    top_ups = customer.top_ups.filter(ended_at=None).select_related("agreement", "pack")
    return visit.show(
        "store",
        400 if form.errors else 200,
        packs=Pack.objects.filter(on_sale=True).order_by("amount"),
        orders=_orders(visit),
        balance=credit_balance(customer.id, now),
        expiring=live_lots(now).filter(customer=customer).exclude(expires_at=None).first(),
        has_ledger=customer.credit_entries.exists(),
        top_ups=[(each, spent_this_month(each, now)) for each in top_ups],
        form=form,
        watch=any(each.status == "pending" for each in top_ups),
    )


@customer_page("POST")
def buy_pack(visit: Visit, pack_id: str) -> HttpResponse:
    pack, form = get_object_or_404(Pack, id=pack_id), visit.request.POST
    order = {"customer_id": visit.customer.id, "pack": pack, **visit.acting}
    with advisory_lock(f"order:{visit.customer.id}"):
        if "credit" in form:
            # Credit pays at once, so one showing of the page buys one pack.
            if form.get("orders") != str(_orders(visit)):
                return visit.go("?problem=ordered")
            packs.buy_pack(use_credit=True, **order)
            return visit.go()
        bill = _open_order(visit, kind=BillKind.PACK, reference=pack.id) or packs.buy_pack(**order)
    return handoff.pay(visit, bill)


@customer_page("GET")
def credit_ledger(visit: Visit) -> HttpResponse:
    entries = visit.customer.credit_entries.select_related("bill").order_by("-id")
    return visit.show("credit", **page_of(visit, entries))


@customer_page("GET", "POST")
def top_up(visit: Visit, pack_id: str = "") -> HttpResponse:
    require_offer("top_up", *([] if pack_id else ["credit"]))
    pack = get_object_or_404(Pack, id=pack_id, on_sale=True) if pack_id else None
    form = TopUpForm(visit.form_data, pack)
    terms = _(
        "Whenever the balance falls to your threshold, we top it up and charge your Alipay "
        "account without asking again, never beyond your monthly limit. You can stop it at any "
        "time, here or in Alipay."
    )
    if not form.is_valid():
        return visit.show("top_up", 400 if form.errors else 200, pack=pack, form=form, terms=terms)

    def get_link(trip: handoff.Trip) -> Link:
        order, link = set_up_top_up(customer_id=visit.customer.id, **form.terms(), **trip)
        with unit_of_work(visit.now, ACTOR) as uow:
            uow.log(order, "consent", terms)
        return link

    return handoff.hand_off(visit, "store/", get_link)


@customer_page("POST")
def stop(visit: Visit, id: str) -> HttpResponse:
    stop_top_up(top_up_id=get_object_or_404(visit.customer.top_ups, id=id).id, **visit.acting)
    return visit.go("store/", done="saved")
