"""A month's statement totals, and each reason why the close's figures differ from them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db.models import Max, Q, QuerySet, Sum, TextChoices
from django.db.models.functions import TruncDate
from django.utils.translation import gettext_lazy as _

from billing.models import Attempt, CaseKind, Difference, ReconciliationRun, StatementEntry
from billing.models.attempt import OUTSIDE
from billing.reconciliation.days import day_of, day_span
from billing.reconciliation.refund_dates import refunded_before

STATEMENT_CURRENCY = "CNY"
TOTALS = ("gross", "refunds", "fees")


class Reason(TextChoices):
    UNKNOWN_ORDER = "unknown_order", _("On a statement, but not a trade of any order of ours.")
    NOT_RECORDED = "not_recorded", _("On a statement, but not in our records.")
    NOT_LISTED = "not_listed", _("In our records, but on no statement.")
    OTHER_AMOUNT = "other_amount", _("The statements list another amount, or repeat the row.")
    OTHER_MONTH = "other_month", _("Paid in one month, and on a statement of another.")
    NO_STATEMENT = "no_statement", _("This day has not been reconciled.")
    OUTDATED_RUN = (
        "outdated_run",
        _("The day's run does not account for this. Reconcile it and the days beside it again."),
    )
    TIME_ZONE = "time_zone", _("The statements' month begins and ends at midnight in Beijing.")


@dataclass(frozen=True)
class Line:
    """What the statements have, less what the close has."""

    reason: Reason
    day: date | None
    order_no: str = ""
    gross: int = 0
    refunds: int = 0
    fees: int = 0


class MonthStatements:
    """The latest run of each day from `first` until `after`, beside our records."""

    def __init__(self, first: date, after: date) -> None:
        self.first, self.after = first, after
        self.span = day_span(first)[0], day_span(after)[0]
        runs = ReconciliationRun.objects.filter(day__gte=first, day__lt=after).order_by("pk")
        self.runs = {run.day: run for run in runs}
        self.entries = StatementEntry.objects.filter(day__in=self.runs).order_by("day", "pk")

    def compare(self, start: datetime, end: datetime) -> dict[str, Any]:
        """The totals, and their differences from a close of this span, as the close stores them."""
        totals = {name: sum(getattr(run, name) for run in self.runs.values()) for name in TOTALS}
        payments, refunds = list(self._payment_lines()), list(self._refund_lines())
        sums: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for line in (*payments, *refunds, *self._time_zone_lines(start, end)):
            key = str(line.day or ""), line.reason.value, line.order_no
            sums[key].update({name: getattr(line, name) for name in TOTALS})
        differences = [
            {"reason": reason, "day": day or None, "order_no": order_no, **amounts}
            for (day, reason, order_no), amounts in sorted(sums.items())
            if any(amounts.values())
        ]
        return {**totals, "differences": differences}

    def _payment_lines(self) -> Iterator[Line]:
        """Looks at each payment that did not plainly agree, and at the rest by the day."""
        entries = self.entries.filter(is_refund=False)
        rest = Counter({day: run.gross for day, run in self.runs.items()})
        days = TruncDate("paid_at", tzinfo=self.span[0].tzinfo)
        rest.subtract(dict(_payments(*self.span).values_list(days).annotate(Sum("amount"))))
        listed = _by_attempt(entries)
        for entry in (entry for of_attempt in listed.values() for entry in of_attempt):
            rest[entry.day] -= entry.total
        for entry in listed.pop(None, []):
            yield Line(Reason.UNKNOWN_ORDER, entry.day, entry.order_no, entry.total, 0, entry.fees)
        anywhere = StatementEntry.objects.filter(is_refund=False, attempt__isnull=False)
        elsewhere = _payments(*self.span).filter(
            id__in=anywhere.exclude(day__in=self.runs).values("attempt")
        )
        moved = set(elsewhere.values_list("id", flat=True))
        latest = ReconciliationRun.objects.values("day").annotate(last=Max("pk")).values("last")
        missing = Difference.objects.filter(run__in=latest, kind=CaseKind.RECORDED_NOT_PAID)
        unlisted = _payments(*self.span).filter(order_no__in=missing.values("order_no"))
        for attempt in Attempt.objects.filter(Q(id__in=[*listed, *moved]) | Q(id__in=unlisted)):
            rows, booked = listed.get(attempt.id, []), 0
            paid_on = day_of(attempt.paid_at) if attempt.paid_at else None
            if paid_on and self.first <= paid_on < self.after:
                booked = attempt.amount
                rest[paid_on] += booked
            fees = 0 if paid_on else sum(row.fees for row in rows)
            is_moved = (attempt.id in moved and not rows) or (paid_on and not booked)
            reason = Reason.OTHER_MONTH if is_moved else _reason(bool(rows), booked)
            gross = sum(row.total for row in rows) - booked
            yield Line(reason, rows[0].day if rows else paid_on, attempt.order_no, gross, 0, fees)
        for day, gross in rest.items():
            reason = Reason.OUTDATED_RUN if day in self.runs else Reason.NO_STATEMENT
            yield Line(reason, day, gross=gross)

    def _refund_lines(self) -> Iterator[Line]:
        listed, refunded = _by_attempt(self.entries.filter(is_refund=True)), _refunds(*self.span)
        rest = Counter({day: run.refunds for day, run in self.runs.items()})
        for entry in (entry for of_attempt in listed.values() for entry in of_attempt):
            rest[entry.day] -= entry.total
        yield from (Line(Reason.OUTDATED_RUN, day, refunds=amount) for day, amount in rest.items())
        for entry in listed.pop(None, []):
            yield Line(Reason.UNKNOWN_ORDER, entry.day, entry.order_no, 0, entry.total, entry.fees)
        stated = {id: sum(row.total for row in rows) for id, rows in listed.items()}
        ids = [id for id in {*stated, *refunded} if stated.get(id) != refunded.get(id or "")]
        for attempt in Attempt.objects.filter(id__in=ids).prefetch_related("refunds"):
            rows, booked = listed.get(attempt.id, []), refunded.get(attempt.id, 0)
            more = stated.get(attempt.id, 0) - booked
            days = [day_of(each.refunded_at) for each in attempt.refunds.all() if each.refunded_at]
            days = [day for day in days if self.first <= day < self.after]
            if more < 0 and (unread := [day for day in days if day not in self.runs]):
                yield Line(Reason.NO_STATEMENT, min(unread), refunds=more)
            else:
                day = rows[-1].day if rows else min(days, default=None)
                fees = 0 if booked else sum(row.fees for row in rows)
                yield Line(_reason(bool(rows), booked), day, attempt.order_no, 0, more, fees)

    def _time_zone_lines(self, start: datetime, end: datetime) -> Iterator[Line]:
        if (start, end) != self.span:
            for sign, span in ((1, self.span), (-1, (start, end))):
                gross = _payments(*span).aggregate(sum=Sum("amount", default=0))["sum"]
                refunds = sum(_refunds(*span).values())
                yield Line(Reason.TIME_ZONE, None, gross=sign * gross, refunds=sign * refunds)


def _reason(is_listed: bool, booked: int) -> Reason:
    if not is_listed:
        return Reason.NOT_LISTED
    return Reason.OTHER_AMOUNT if booked else Reason.NOT_RECORDED


def _by_attempt(entries: QuerySet[StatementEntry]) -> dict[str | None, list[StatementEntry]]:
    found: dict[str | None, list[StatementEntry]] = defaultdict(list)
    for entry in entries:
        found[entry.attempt_id].append(entry)
    return found


def _through_the_channel() -> QuerySet[Attempt]:
    return Attempt.objects.filter(currency=STATEMENT_CURRENCY).exclude(trigger__in=OUTSIDE)


def _payments(start: datetime, end: datetime) -> QuerySet[Attempt]:
    return _through_the_channel().filter(paid_at__gte=start, paid_at__lt=end).order_by()


def _refunds(start: datetime, end: datetime) -> dict[str, int]:
    amounts = Counter(refunded_before(end)) - Counter(refunded_before(start))
    ids = _through_the_channel().filter(id__in=amounts).values_list("id", flat=True)
    return {id: amounts[id] for id in ids}


def with_explanations(statements: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """What a close stored, with each net amount, and each reason in the reader's language."""
    if statements is None:
        return None
    differences = [
        {**_with_net(each), "explanation": str(Reason(each["reason"]).label)}
        for each in statements["differences"]
    ]
    return {"currency": STATEMENT_CURRENCY, **_with_net(statements), "differences": differences}


def _with_net(amounts: Mapping[str, Any]) -> dict[str, Any]:
    return {**amounts, "net": amounts["gross"] - amounts["refunds"] - amounts["fees"]}
