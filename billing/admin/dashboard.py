"""The first page: is collection running, and how well does it do?"""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.timezone import localdate
from django.utils.translation import gettext as _

from billing.admin.acts.pauses import PauseCollection
from billing.admin.cells import NOTHING, Table, lines, link, list_url, model_url, url_of
from billing.admin.charts import charts
from billing.admin.filters import NONE, DayField
from billing.admin.roles import Staff, staff_of
from billing.admin.vocabulary import field_name, value_name, word
from billing.models import Bill, Case, Pause, PauseScope, ReconciliationRun
from billing.reconciliation import metrics
from billing.reconciliation.metrics import Share, Span, Summary
from config.core.money import to_major
from config.jobs.heartbeats import queue_states
from entitlements.models import UsageEntry

BREAKDOWNS = ("failure_class", "plan", "channel", "client")
# These read best in percent, and the rare events per thousand.
COMMON = ("first_charge_success", "renewal_success", "recovery")
QUICK_RANGES = (7, 30, 90)


@dataclass(frozen=True)
class Tile:
    name: str
    value: str
    detail: str
    url: str
    tone: str = "plain"

    @property
    def title(self) -> str:
        return value_name(self.name, "figure")

    @property
    def definition(self) -> str:
        return word("definitions", self.name, default="")


class RangeForm(forms.Form):
    since = DayField(required=False)
    until = DayField(required=False)
    by = forms.ChoiceField(choices=[(name, name) for name in BREAKDOWNS], required=False)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("since", _("The first day must not come after the last."))


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    staff, form = staff_of(request), RangeForm(request.GET)
    chosen = form.cleaned_data if form.is_valid() else {}
    span = Span.of(staff.now, chosen.get("since"), chosen.get("until"))
    by = chosen.get("by") or BREAKDOWNS[0]
    summary = metrics.summarize(span, staff.now)
    groups = {
        name: metrics.breakdown(span, staff.now, name) for name in {by, "failure_class", "day"}
    }
    today = localdate(staff.now)
    may_pause = staff.role in PauseCollection.roles
    return {
        **context,
        "title": _("Dashboard"),
        "problems": [f"{field_name(name)}: {texts[0]}" for name, texts in form.errors.items()],
        "span": span,
        "by": by,
        "ranges": [
            (
                days,
                urlencode(
                    {"since": str(today - timedelta(days - 1)), "until": str(today), "by": by}
                ),
            )
            for days in QUICK_RANGES
        ],
        "health": [_collection(), _workers(), _reconciliation(staff)],
        "pause_url": may_pause and model_url(Pause, "list_act", PauseCollection.name),
        "tiles": _tiles(summary, span),
        "charts": charts(span, groups["day"], groups["failure_class"]),
        "breakdowns": [(name, field_name(name)) for name in BREAKDOWNS],
        "table": _breakdown(groups[by], by, span),
    }


def yuan(amount: int) -> str:
    return f"¥{Decimal(to_major(amount)):,}"


def _rate(name: str, per_thousand: float | None) -> str:
    if per_thousand is None:
        return NOTHING
    return f"{per_thousand / 10:.1f}%" if name in COMMON else f"{per_thousand:g}‰"


def _share_tile(name: str, share: Share, span: Span) -> Tile:
    counts = _("%(count)s of %(of)s bills") % {"count": f"{share.count:,}", "of": f"{share.of:,}"}
    amounts = _("%(amount)s, %(rate)s by amount") % {
        "amount": yuan(share.amount),
        "rate": _rate(name, share.amount_per_thousand),
    }
    is_wrong = share.count and name in ("double_payments", "paid_not_granted")
    url = list_url(Bill, figure=name, **vars(span))
    detail = lines([counts, amounts] if share.of else [counts])
    return Tile(name, _rate(name, share.per_thousand), detail, url, "bad" if is_wrong else "plain")


def _seconds(seconds: float | None) -> str:
    return NOTHING if seconds is None else _("%(seconds)s s") % {"seconds": f"{seconds:,.1f}"}


def _tiles(summary: Summary, span: Span) -> list[Tile]:
    shares = [_share_tile(name, share, span) for name, share in summary.figures.items()]
    recovery = summary.figures["recovery"]
    recovered = Tile(
        "recovered_revenue",
        yuan(recovery.amount),
        _("of %(amount)s that failed at first") % {"amount": yuan(recovery.of_amount)},
        list_url(Bill, figure="recovery", **vars(span)),
    )
    delay = Tile(
        "grant_delay",
        _seconds(summary.grant_delay_median_seconds),
        _("95 in 100 within %(time)s") % {"time": _seconds(summary.grant_delay_p95_seconds)},
        list_url(Bill, figure="grant_delay", **vars(span)),
    )
    grace = Tile(
        "grace_cost",
        yuan(summary.grace_cost),
        _("Calls while unpaid: %(count)s") % {"count": f"{summary.grace_calls:,}"},
        list_url(UsageEntry, tier="unpaid", **vars(span)),
    )
    stakes = {"urgent": summary.urgent_cases, "amount": yuan(summary.open_cases_amount)}
    cases = Tile(
        "open_cases",
        f"{summary.open_cases:,}",
        _("%(urgent)d urgent, %(amount)s at stake") % stakes,
        list_url(Case),
        "bad" if summary.urgent_cases else "plain",
    )
    return [*shares[: len(COMMON)], recovered, *shares[len(COMMON) :], delay, grace, cases]


def _collection() -> Tile:
    scopes = list(Pause.objects.filter(lifted_at=None).values_list("scope", flat=True))
    if not scopes:
        return Tile("collection", _("Running"), "", list_url(Pause), "good")
    is_wide = PauseScope.ALL in scopes or PauseScope.CHANNEL in scopes
    detail = _("Pauses in force: %(count)d") % {"count": len(scopes)}
    state, tone = (_("Paused"), "bad") if is_wide else (_("Partly paused"), "warn")
    return Tile("collection", state, detail, list_url(Pause), tone)


def _workers() -> Tile:
    states = queue_states()
    if not (unwell := [each for each in states if each.failing or not each.alive]):
        return Tile("workers", _("All running"), "", "", "good")
    state = _("Failing") if all(each.alive for each in unwell) else _("Stopped")
    return Tile("workers", state, ", ".join(value_name(s.queue, "lane") for s in unwell), "", "bad")


def _reconciliation(staff: Staff) -> Tile:
    if (run := ReconciliationRun.objects.order_by("-day", "-id").first()) is None:
        return Tile("reconciliation", _("None yet"), "", list_url(ReconciliationRun))
    state = (
        _("Differences: %(count)d") % {"count": run.unresolved} if run.unresolved else _("Clean")
    )
    is_stale = (localdate(staff.now) - run.day).days > 2
    tone = "bad" if run.unresolved else "warn" if is_stale else "good"
    return Tile("reconciliation", state, str(run.day), url_of(run), tone)


def _breakdown(groups: dict[str, dict[str, Share]], by: str, span: Span) -> Table:
    def cell(key: str, name: str, share: Share) -> str:
        if not share.of:
            return NOTHING
        rate = _rate(name, share.per_thousand)
        url = list_url(Bill, figure=name, **vars(span), **{by: key or NONE})
        counts = f"{share.count} / {share.of}"
        if share.count:
            rate, counts = link(url, rate), f"{counts} · {yuan(share.amount)}"
        return lines([rate, format_html("<small>{}</small>", counts)])

    names = list(next(iter(groups.values()), ()))
    rows = [
        [value_name(key or NONE, by), *(cell(key, name, share) for name, share in shares.items())]
        for key, shares in groups.items()
        if any(share.of for share in shares.values())
    ]
    return Table("", [field_name(by), *(value_name(name, "figure") for name in names)], rows)
