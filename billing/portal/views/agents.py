"""A customer's agents, their budgets, and the purchases that wait for an answer."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from billing import operations
from billing.channels.protocol import Link
from billing.models import Agent, AgreementStatus, PurchaseStatus
from billing.portal import handoff
from billing.portal.forms import AgentLimitsForm, DelegationForm
from billing.portal.paging import page_of
from billing.portal.views.store import require_offer
from billing.portal.visit import ACTOR, Visit, customer_page
from billing.purchases import agents, budget, buying, delegation
from config.core.errors import Conflict

SWITCHES = {
    "pause": agents.pause_agent,
    "resume": agents.resume_agent,
    "end_delegation": delegation.end_delegation,
}


def _own(visit: Visit, id: str) -> Agent:
    return get_object_or_404(visit.customer.agents.select_related("delegation"), id=id)


@customer_page("GET")
def all_agents(visit: Visit) -> HttpResponse:
    page, today = (
        page_of(visit, visit.customer.agents.order_by("-id")),
        budget.budget_day(visit.now),
    )
    budgets = [(each, budget.budget_used(each, today)) for each in page["rows"]]
    return visit.show("agents", budgets=budgets, **page)


@customer_page("GET", "POST")
def agent(visit: Visit, id: str) -> HttpResponse:
    agent = _own(visit, id)
    if switch := SWITCHES.get(visit.request.POST.get("switch", "")):
        switch(agent_id=id, **visit.acting)
        return visit.go(f"agents/{id}/", done="saved")
    form = AgentLimitsForm(visit.form_data, initial=vars(agent))
    if form.is_valid():
        agents.update_agent(agent_id=id, **form.cleaned_data, **visit.acting)
        return visit.go(f"agents/{id}/", done="saved")
    signed = (
        agent.delegation if agent.delegation and agent.delegation.covers(0, visit.now) else None
    )
    return visit.show(
        "agent",
        400 if form.errors else 200,
        agent=agent,
        used=budget.budget_used(agent, budget.budget_day(visit.now)),
        form=form,
        watch=agent.delegation and agent.delegation.status == AgreementStatus.PENDING,
        signed=signed,
        signed_left=signed and delegation.delegated_budget_left(signed),
        **page_of(visit, agent.purchases.order_by("-id")),
    )


@customer_page("GET", "POST")
def delegate(visit: Visit, id: str) -> HttpResponse:
    require_offer("delegation")
    agent, form = _own(visit, id), DelegationForm(visit.form_data)
    if not form.is_valid():
        return visit.show("delegate", 400 if form.errors else 200, agent=agent, form=form)

    def get_link(trip: handoff.Trip) -> Link:
        return delegation.delegate(agent_id=id, **form.cleaned_data, **trip)[1]

    return handoff.hand_off(visit, f"agents/{id}/", get_link)


@customer_page("POST")
def answer(visit: Visit, id: str) -> HttpResponse:
    """The approving button carries the amount that it showed."""
    purchase, form = get_object_or_404(visit.customer.purchases, id=id), visit.request.POST
    if "decline" in form:
        buying.decline_purchase(purchase_id=id, **visit.acting)
        return visit.go(done="declined")
    if form.get("approve") != str(purchase.amount):
        raise Conflict("The price has changed.")
    if purchase.status != PurchaseStatus.AWAITING_PAYMENT:
        purchase = buying.approve_purchase(purchase_id=id, amount=purchase.amount, **visit.acting)
        operations.collect_purchase(purchase, visit.now, ACTOR)
    bill = purchase.bill
    if bill and not bill.paid_at and not bill.agreement_id:
        return handoff.pay(visit, bill)
    return visit.go(done="approved")
