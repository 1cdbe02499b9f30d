from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404

from billing.models import AgreementStatus, SubscriptionStatus
from billing.portal import handoff, overview
from billing.portal.forms import SpendingCapForm
from billing.portal.overview import Subscribed
from billing.portal.terms import take_consent, terms_of
from billing.portal.usage_prices import overages
from billing.portal.visit import Visit, customer_page
from billing.subscriptions.cancellation import cancel_subscription, undo_cancellation
from billing.subscriptions.managed import offers
from billing.subscriptions.overage import set_spending_cap
from billing.subscriptions.plan_change import CannotChange, change_plan


def _own(visit: Visit, id: str) -> Subscribed:
    rows = visit.customer.subscriptions.select_related("plan", "renewal_plan")
    subscription = get_object_or_404(rows.prefetch_related("agreements"), id=id)
    unpaid = overview.unpaid_bills(visit.customer, visit.now)
    return overview.subscribed(subscription, unpaid, visit.now)


@customer_page("GET", "POST")
def checkout(visit: Visit, id: str) -> HttpResponse:
    own = _own(visit, id)
    subscription, unpaid, page = own.subscription, own.unpaid, f"checkout/{id}/"
    if subscription.status != SubscriptionStatus.PENDING:
        if visit.is_post:
            return visit.go(page)
        return visit.show("checked_out", own=own, watch=own.is_signing)
    terms = terms_of(visit, subscription)
    if not visit.is_post:
        is_paid = not unpaid and not subscription.trial_ends_at and not own.is_managed
        confirming = is_paid or (unpaid and unpaid.is_confirming)
        watch = confirming or own.is_managed or own.is_signing or (unpaid and unpaid.attempt)
        return visit.show("checkout", own=own, terms=terms, confirming=confirming, watch=watch)
    signs = own.should_sign and "once" not in visit.request.POST
    if unpaid and unpaid.link:
        signs = unpaid.link.signs_id is not None
    if problem := take_consent(visit, terms, signs=signs or own.renews_itself):
        return visit.go(f"{page}?problem={problem}")
    if own.is_managed:
        return handoff.confirm_at_channel(visit, page, offers.checkout_link, subscription_id=id)
    if unpaid:
        return handoff.pay(visit, unpaid.bill, page, sign=signs)
    if subscription.trial_ends_at:
        return handoff.sign(visit, subscription, page)
    return visit.go(page)


@customer_page("GET", "POST")
def agreement(visit: Visit, id: str) -> HttpResponse:
    """Shows the terms and what was signed. Signing also pays a period that is overdue."""
    own = _own(visit, id)
    subscription, unpaid = own.subscription, own.unpaid
    if subscription.status == SubscriptionStatus.PENDING:
        return visit.go(f"checkout/{id}/")
    terms = terms_of(visit, subscription)
    overdue = unpaid.bill if unpaid and unpaid.is_overdue and unpaid.can_carry_signing else None
    if not visit.is_post:
        signed = subscription.agreements.exclude(signed_at=None).order_by("id")
        latest = signed.filter(status=AgreementStatus.ACTIVE).last() or signed.last()
        return visit.show("agreement", own=own, terms=terms, agreement=latest, overdue=overdue)
    if not own.should_sign:
        return visit.go()
    if problem := take_consent(visit, terms, signs=True):
        return visit.go(f"subscriptions/{id}/agreement/?problem={problem}")
    return handoff.pay(visit, overdue, sign=True) if overdue else handoff.sign(visit, subscription)


@customer_page("GET", "POST")
def cancel(visit: Visit, id: str) -> HttpResponse:
    subscription = _own(visit, id).subscription
    if visit.is_post:
        cancel_subscription(subscription_id=id, at_period_end=True, **visit.acting)
        return visit.go(done="cancelled")
    if subscription.ends_at:
        return visit.go()
    end, paid_through = subscription.current_period_end, subscription.paid_through
    return visit.show(
        "cancel",
        subscription=subscription,
        keeps_until=end if paid_through and visit.now < end else None,
        is_prepaid=paid_through and end < paid_through,
    )


@customer_page("POST")
def resume(visit: Visit, id: str) -> HttpResponse:
    if _own(visit, id).is_managed:
        offer = offers.undo_cancellation_link
        return handoff.confirm_at_channel(visit, "", offer, subscription_id=id)
    undo_cancellation(subscription_id=id, **visit.acting)
    return visit.go(done="resumed")


@customer_page("GET", "POST")
def plans(visit: Visit, id: str) -> HttpResponse:
    own = _own(visit, id)
    offered = {plan.id: plan for plan in own.other_plans()}
    if not visit.is_post:
        return visit.show("plans", subscription=own.subscription, plans=offered.values())
    if (plan := offered.get(visit.request.POST.get("plan", ""))) is None:
        raise CannotChange("This plan is not offered.")
    if own.is_managed:
        offer = offers.plan_change_link
        return handoff.confirm_at_channel(visit, "", offer, subscription_id=id, plan=plan)
    upgrade = change_plan(subscription_id=id, plan=plan, **visit.acting)
    return visit.go(done="" if upgrade else "plan_changed")


@customer_page("GET", "POST")
def spending_cap(visit: Visit, id: str) -> HttpResponse:
    subscription, meter = _own(visit, id).subscription, visit.request.GET.get("meter", "")
    overage = next((each for each in overages([subscription]) if each.meter == meter), None)
    if overage is None:
        raise Http404
    present = subscription.spending_caps.filter(meter=meter).first()
    form = SpendingCapForm(visit.form_data, initial={"amount": present.amount if present else None})
    if form.is_valid():
        set_spending_cap(subscription_id=id, meter=meter, **form.cleaned_data, **visit.acting)
        return visit.go(done="saved")
    return visit.show("cap", 400 if form.errors else 200, overage=overage, form=form)
