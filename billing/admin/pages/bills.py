from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any

from dateutil.relativedelta import relativedelta
from django import forms
from django.db.models import CharField, Model, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from billing.admin.acts import bills, refunds
from billing.admin.acts.bulk import BulkQuery, BulkRetry
from billing.admin.acts.customers import LogComplaint
from billing.admin.acts.pauses import pauses_of
from billing.admin.cells import NOTHING, Table, code, error_code, lines, period_of
from billing.admin.filters import NONE, Filter, MonthField, identified, one_of, select
from billing.admin.page import Page, Section, register, related
from billing.admin.pages.customers import COLLECTION_FACTS, entitlement_facts
from billing.admin.roles import Staff
from billing.admin.story import Story, bill_story, meaning_of
from billing.admin.timeline import Timeline, customer_timeline
from billing.admin.vocabulary import value_name
from billing.channels.protocol import Client
from billing.channels.registry import CHANNEL_NAMES
from billing.models import Attempt, Bill, Case, FailureClass, Plan, Refund, RefundApproval
from billing.reconciliation import metrics
from config.core import clock


def _period_starts_in(month: date, now: datetime) -> Q:
    start, end = metrics.start_of(month), metrics.start_of(month + relativedelta(months=1))
    return Q(period_start__gte=start, period_start__lt=end)


def _dimension(name: str, values: Callable[[], Iterable[str]]) -> Filter:
    """Selects the same bills as a row of the dashboard's breakdown."""

    def matching(value: str, now: datetime) -> Q:
        dimension = metrics.DIMENSIONS[name]
        if value == NONE:
            return Q(Exact(Coalesce(dimension, Value(""), output_field=CharField()), ""))
        return Q(Exact(dimension, value))

    return Filter(
        name, lambda: select((v, value_name(v, name)) for v in (*values(), NONE)), matching
    )


def _figure_field() -> forms.Field:
    names = [*metrics.figures(clock.now()), "grant_delay"]
    return select((name, value_name(name, "figure")) for name in names)


def _behind_figure(name: str, now: datetime) -> Q:
    return metrics.GRANTED if name == "grant_delay" else metrics.figures(now)[name].hits


@register(Bill)
class Bills(Page):
    section, icon = Section.DAILY, "receipt_long"
    columns = (
        *("number", "customer", "description", "amount", "status", "period"),
        *("last_error_code", "next_retry_at"),
    )
    facts = (
        *COLLECTION_FACTS,
        *("status", "amount", "period", "customer", "subscription", "channel", "created_at"),
        *("id", "requests", "replaces"),
    )
    filters = (
        identified(bill="id", customer="customer", subscription="subscription"),
        Filter("period", MonthField, _period_starts_in),
        one_of(Bill, "status"),
        one_of(Bill, "kind"),
        _dimension("failure_class", lambda: FailureClass.values),
        _dimension("plan", lambda: Plan.objects.order_by("code").values_list("code", flat=True)),
        _dimension("channel", lambda: CHANNEL_NAMES),
        _dimension("client", lambda: map(str, Client)),
        Filter("figure", _figure_field, _behind_figure),
    )
    date_field = "created_at"
    acts = (
        *(bills.AskChannel, bills.RetryNow, bills.SendPayLink, bills.GrantAgain, bills.PayOffline),
        *(LogComplaint, refunds.Refund, refunds.RefundAndCancel, bills.CloseBill),
    )
    list_acts = (BulkQuery, BulkRetry)

    def ordered(self, rows: QuerySet[Bill], chosen: dict[str, object]) -> QuerySet[Bill]:
        if chosen.get("period"):
            return rows.order_by("-period_start", "-id")
        return super().ordered(rows, chosen)

    def show_period(self, row: Bill, staff: Staff) -> str:
        return period_of(row.period_start, row.period_end)

    def show_last_error(self, row: Bill, staff: Staff) -> str:
        if not row.last_error_code:
            return NOTHING
        return lines(
            [meaning_of(row.channel, row.last_error_code), error_code(row.last_error_code)]
        )

    def show_requests(self, row: Bill, staff: Staff) -> str:
        ids = row.attempts.exclude(request_id="").order_by("attempt_no").values_list("request_id")
        return lines([code(id) for (id,) in dict.fromkeys(ids)])

    def story(self, row: Bill, staff: Staff) -> Story:
        return bill_story(row)

    def facts_of(self, row: Bill, staff: Staff) -> list[tuple[str, Any]]:
        own, first = super().facts_of(row, staff), len(COLLECTION_FACTS)
        return [*own[:first], *entitlement_facts(row.customer_id, staff), *own[first:]]

    def tables(self, row: Bill, staff: Staff) -> list[Table]:
        return [
            related(model, staff, bill=row) for model in (Attempt, Refund, RefundApproval, Case)
        ]

    def timeline(self, row: Bill, staff: Staff, page: int) -> Timeline:
        return customer_timeline(row.customer_id, staff, page, bill_id=row.id)

    def neighbours(self, row: Bill) -> list[Model | None]:
        return [row.subscription, *pauses_of(row.subscription_id)]
