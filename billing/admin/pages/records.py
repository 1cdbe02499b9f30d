"""The records behind customers and bills."""

from django.db.models import Model
from django.utils.translation import gettext as _

from billing.admin.acts.customers import (
    AskAboutSubscription,
    ExtendGrace,
    SettleDateAhead,
    UndoCancellation,
)
from billing.admin.acts.imports import ImportSubscriptions, ReleaseImports
from billing.admin.acts.pauses import PauseSubscription, pauses_of
from billing.admin.acts.refunds import Cancel
from billing.admin.cells import Table, period_of, when
from billing.admin.filters import Filter, identified, one_of, select
from billing.admin.page import Page, Section, register, related
from billing.admin.pages.of_a_bill import OfABill
from billing.admin.roles import Staff
from billing.admin.story import Story, bill_story, latest_bill
from billing.admin.timeline import Timeline, customer_timeline
from billing.admin.vocabulary import value_name, word
from billing.models import (
    Agreement,
    Attempt,
    Bill,
    Mandate,
    Refund,
    Subscription,
    SubscriptionStatus,
)
from billing.reconciliation.metrics import IN_GRACE
from entitlements.models import Grant, Reservation, UsageEntry

OF_A_BILL = identified(bill="bill", customer="bill__customer", subscription="bill__subscription")


@register(Subscription)
class Subscriptions(Page):
    section, icon = Section.RECORDS, "autorenew"
    columns = ("id", "customer", "plan.name", "amount", "status", "tier", "paid_through")
    details = (
        *("period", "renewal_plan", "renewal_amount", "suspends_at", "grace_until", "ends_at"),
        *("hold", "channel", "client", "origin", "created_at"),
    )
    filters = (
        identified(subscription="id", customer="customer", bill="bills"),
        one_of(Subscription, "status"),
        one_of(Subscription, "hold"),
    )
    acts = (
        AskAboutSubscription,
        SettleDateAhead,
        ExtendGrace,
        UndoCancellation,
        PauseSubscription,
        Cancel,
    )
    list_acts = (ImportSubscriptions, ReleaseImports)

    def show_period(self, row: Subscription, staff: Staff) -> str:
        return period_of(row.current_period_start, row.current_period_end)

    def story(self, row: Subscription, staff: Staff) -> Story:
        times = {"paid": when(row.paid_through), "end": when(row.ends_at)}
        if row.status == SubscriptionStatus.CANCELED:
            headline = _("It ended on %(end)s.")
        elif row.ends_at:
            headline = _("It is cancelled, and runs until %(end)s.")
        else:
            headline = _("Paid through %(paid)s.") if row.paid_through else _("Not paid for yet.")
        held = [word("advice", f"hold.{row.hold}")] if row.hold else []
        if (bill := latest_bill(subscription=row.id)) is None:
            return Story("plain", headline % times, held)
        latest = bill_story(bill)
        lead = _("Latest bill: %(story)s") % {"story": latest.headline}
        return Story(latest.tone, headline % times, [*held, lead, *latest.sentences])

    def tables(self, row: Subscription, staff: Staff) -> list[Table]:
        return [
            related(model, staff, row.id, subscription=row) for model in (Bill, Agreement, Mandate)
        ]

    def timeline(self, row: Subscription, staff: Staff, page: int) -> Timeline:
        return customer_timeline(row.customer_id, staff, page, subscription_id=row.id)

    def neighbours(self, row: Subscription) -> list[Model | None]:
        return [*pauses_of(row.id)]


@register(Attempt)
class Attempts(OfABill):
    section, icon = Section.RECORDS, "payments"
    columns = ("order_no", "trigger", "status", "failure_class", "trade_no", "created_at")
    details = (
        *(
            "amount",
            "bill",
            "request_id",
            "actor",
            "channel",
            "sends",
            "error_code",
            "error_message",
        ),
        *("proof", "is_surplus", "expires_at", "next_action_at", "paid_at"),
    )
    filters = (OF_A_BILL, one_of(Attempt, "status"), one_of(Attempt, "trigger"))


@register(Refund)
class Refunds(OfABill):
    section, icon = Section.RECORDS, "undo"
    columns = ("refund_no", "amount", "status", "cause", "actor", "created_at", "refunded_at")
    details = ("bill", "attempt", "reason", "error_code", "channel_refund_no", "next_action_at")
    filters = (OF_A_BILL, one_of(Refund, "status"), one_of(Refund, "cause"))


@register(Agreement)
class Agreements(Page):
    section, icon = Section.RECORDS, "contract"
    columns = ("id", "customer", "agreement_no", "status", "next_charge_date", "signed_at")
    details = ("external_no", "subscription", "channel", "ceiling", "task", "ended_at")
    filters = (
        identified(agreement="id", customer="customer", subscription="subscription"),
        one_of(Agreement, "status"),
    )

    def story(self, row: Agreement, staff: Staff) -> Story:
        tone = "good" if row.status == "active" else "plain"
        return Story(tone, word("advice", f"agreement.{row.status}"))

    def timeline(self, row: Agreement, staff: Staff, page: int) -> Timeline:
        return customer_timeline(row.customer_id, staff, page)


@register(Mandate)
class Mandates(Page):
    section, icon = Section.RECORDS, "cloud_sync"
    columns = ("id", "subscription", "channel_no", "status", "serves", "period_end")
    details = ("customer", "grace_ends_at", "cancel_at_period_end", "tries", "next_action_at")
    filters = (identified(subscription="subscription", customer="subscription__customer"),)

    def show_status(self, row: Mandate, staff: Staff) -> str:
        return value_name(row.status.lower())

    def neighbours(self, row: Mandate) -> list[Model | None]:
        return [row.subscription]


@register(Grant)
class Grants(Page):
    section, icon = Section.RECORDS, "token"
    columns = ("id", "account", "kind", "meter", "quantity", "used", "starts_at", "ends_at")
    details = ("held", "source", "subscription_id", "refill", "withdrawn_at")
    filters = (identified(customer="account", bill="source"),)


@register(UsageEntry)
class Usage(Page):
    section, icon = Section.RECORDS, "data_usage"
    columns = ("occurred_at", "account", "resource_id", "meter", "quantity", "uncovered", "tier")
    details = ("input_tokens", "output_tokens", "provider_cost", "provider_request_id")
    filters = (
        identified(customer="account"),
        Filter("tier", lambda: select([("unpaid", _("Grace or restricted"))]), lambda *_: IN_GRACE),
    )
    date_field = "occurred_at"
    order = ("-occurred_at",)


@register(Reservation)
class Reservations(Page):
    section, icon = Section.RECORDS, "hourglass_top"
    columns = ("id", "account", "resource_id", "quantity", "status", "tier", "created_at")
    details = ("settled_quantity", "expires_at", "ended_at", "would_refuse")
    filters = (identified(customer="account"),)
