from typing import Any

from django.db.models import Model
from django.utils.html import format_html
from django.utils.translation import gettext as _

from billing.admin.acts.customers import EraseCustomer, ExportEvidence, GiveGoodwill, LogComplaint
from billing.admin.acts.pauses import pauses_of
from billing.admin.cells import Table, badge, code, lines, link, tone_of, url_of, when
from billing.admin.filters import identified
from billing.admin.page import Page, Section, page_of, register, related
from billing.admin.roles import Staff
from billing.admin.story import Story, customer_story, latest_bill
from billing.admin.timeline import Timeline, customer_timeline
from billing.admin.vocabulary import value_name
from billing.models import (
    Agent,
    Bill,
    Case,
    CreditLot,
    Customer,
    Subscription,
    SubscriptionStatus,
    TopUp,
)
from entitlements.reading import read_entitlement

HOLDINGS = (Subscription, Bill, Case, CreditLot, TopUp, Agent)
COLLECTION_FACTS = ("number", "payment_request_id", "last_error", "retry_count", "next_retry_at")


def entitlement_facts(customer_id: str, staff: Staff) -> list[tuple[str, Any]]:
    entitlement = read_entitlement(customer_id, staff.now)
    tier = badge(value_name(entitlement["tier"], "tier"), tone_of(entitlement["tier"]))
    if entitlement["expires_at"]:
        until = _("until %(time)s") % {"time": when(entitlement["expires_at"])}
        tier = format_html("{} {}", tier, until)
    left = _("%(meter)s: %(available)s of %(quota)s left")
    meters = [
        left % {"meter": meter, **{name: f"{count:,}" for name, count in totals.items()}}
        for meter, totals in entitlement["meters"].items()
        if meter != "none"
    ]
    return [(_("Tier"), tier), (_("Quota"), lines(meters))]


@register(Customer)
class Customers(Page):
    section, icon = Section.DAILY, "group"
    columns = ("id", "recipient.name", "recipient.email", "recipient.phone", "cohort", "created_at")
    details = ("recipient.locale",)
    filters = (identified(customer="id", bill="bills", subscription="subscriptions"),)
    order = ("-sequence",)
    acts = (GiveGoodwill, LogComplaint, ExportEvidence, EraseCustomer)

    def story(self, row: Customer, staff: Staff) -> Story:
        return customer_story(row)

    def facts_of(self, row: Customer, staff: Staff) -> list[tuple[str, Any]]:
        bill = latest_bill(customer=row.id)
        collection = []
        if bill:
            collection = page_of(Bill).named_cells(bill, COLLECTION_FACTS[1:], staff)
            collection.insert(0, (_("Latest bill"), link(url_of(bill), code(bill.number))))
        return [*collection, *entitlement_facts(row.id, staff), *super().facts_of(row, staff)]

    def tables(self, row: Customer, staff: Staff) -> list[Table]:
        return [related(model, staff, row.id, customer=row.id) for model in HOLDINGS]

    def timeline(self, row: Customer, staff: Staff, page: int) -> Timeline:
        return customer_timeline(row.id, staff, page)

    def neighbours(self, row: Customer) -> list[Model | None]:
        """With several subscriptions, each one's own page offers its acts."""
        live = list(row.subscriptions.exclude(status=SubscriptionStatus.CANCELED)[:2])
        return [live[0], *pauses_of(live[0].id)] if len(live) == 1 else []
