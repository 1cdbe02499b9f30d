"""Compares the statement's unmatched rows with attempts and refunds, and the other way round."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from django.db.models import Exists, OuterRef, Sum
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from billing.models import (
    Attempt,
    AttemptStatus,
    Bill,
    CaseKind,
    Difference,
    ReconciliationRun,
    Refund,
    RefundCause,
    RefundStatus,
    StatementEntry,
)
from billing.models.attempt import OUTSIDE
from billing.models.refund import UNFINISHED
from billing.reconciliation.days import day_of, day_span
from billing.reconciliation.findings import Finding, money_finding
from billing.reconciliation.staging import MIDNIGHT_MARGIN, StagedStatement, UnmatchedRow
from config.core.messages import Message
from config.db.bulk import insert_all

# We may learn of a refund's success this long after it happened.
REFUND_DELAY = timedelta(days=7)
ATTEMPT_FIELDS = (
    *("bill_id", "order_no", "trade_no", "status", "amount"),
    *("paid_at", "is_surplus", "refunds_committed"),
)


class MoneyMatch:
    """Iterating yields the findings, and replaces the day's stored statement entries."""

    def __init__(self, statement: StagedStatement, day: date) -> None:
        self.statement = statement
        self.day = day
        self.unmatched_rows = 0
        nearby = ReconciliationRun.objects.filter(
            day__range=(day - REFUND_DELAY, day + REFUND_DELAY)
        )
        self.days_read = {day, *nearby.values_list("day", flat=True)}

    def __iter__(self) -> Iterator[Finding]:
        StatementEntry.objects.filter(day=self.day).delete()
        for rows in self.statement.unmatched_rows():
            yield from self._compare(rows)
        for ids in self.statement.unlisted_payments():
            yield from self._unlisted_payments(ids)
        yield from self._unlisted_refunds()

    def _compare(self, rows: list[UnmatchedRow]) -> Iterator[Finding]:
        ids = {row.attempt_id for row in rows if row.attempt_id}
        attempts = Attempt.objects.only(*ATTEMPT_FIELDS).in_bulk(ids)
        refunds = RefundBook({row.attempt_id for row in rows if row.is_refund and row.attempt_id})
        entries = []
        for row in rows:
            attempt = attempts.get(row.attempt_id or "")
            if attempt is None:
                detail = gettext_noop("The order number has our prefix, but we have no such order.")
                finding: Finding | None = money_finding(CaseKind.UNKNOWN_ORDER, detail, None, row)
            else:
                finding = (refunds.compare if row.is_refund else _compare_payment)(row, attempt)
            entries.append(self._statement_entry(row, attempt))
            if finding:
                self.unmatched_rows += row.times
                yield finding
        insert_all(entries)

    def _statement_entry(self, row: UnmatchedRow, attempt: Attempt | None) -> StatementEntry:
        return StatementEntry(
            day=self.day,
            attempt_id=attempt.id if attempt and attempt.trade_no in ("", row.trade_no) else None,
            order_no=row.order_no,
            is_refund=row.is_refund,
            refund_no=row.refund_no,
            amount=row.amount,
            times=row.times,
            fees=row.fees,
        )

    def _all_read(self, earliest: datetime, latest: datetime) -> bool:
        """Whether every statement that could list something done in this span has been read."""
        first, last = day_of(earliest - MIDNIGHT_MARGIN), day_of(latest + MIDNIGHT_MARGIN)
        first = max(first, last - REFUND_DELAY)
        return all(first + timedelta(n) in self.days_read for n in range((last - first).days + 1))

    def _unlisted_payments(self, ids: list[str]) -> Iterator[Finding]:
        seen = StatementEntry.objects.filter(attempt=OuterRef("pk"), is_refund=False)
        unseen = Attempt.objects.filter(~Exists(seen), pk__in=ids).only(*ATTEMPT_FIELDS)
        for attempt in unseen.order_by("pk"):
            if attempt.paid_at and self._all_read(attempt.paid_at, attempt.paid_at):
                detail = gettext_noop(
                    "We recorded this payment, but the statement does not list it."
                )
                yield money_finding(CaseKind.RECORDED_NOT_PAID, detail, attempt)

    def _unlisted_refunds(self) -> Iterator[Finding]:
        """Finds refunds that we sent and the statement lacks. The channel's own have no day."""
        start, end = day_span(self.day)
        seen = StatementEntry.objects.filter(
            attempt=OuterRef("attempt"), refund_no=OuterRef("refund_no")
        )
        unseen = Refund.objects.filter(
            ~Exists(seen),
            refunded_at__range=(start - MIDNIGHT_MARGIN, end + REFUND_DELAY),
            created_at__lt=end + MIDNIGHT_MARGIN,
        )
        unseen = unseen.exclude(cause=RefundCause.CHANNEL).exclude(attempt__trigger__in=OUTSIDE)
        for refund in unseen.select_related("attempt").order_by("pk").iterator():
            if refund.refunded_at and self._all_read(refund.created_at, refund.refunded_at):
                detail = gettext_noop(
                    "We recorded this refund, but the statement does not list it."
                )
                yield _refund_finding(detail, refund.attempt, None, refund)


def _compare_payment(row: UnmatchedRow, attempt: Attempt) -> Finding | None:
    detail: str
    is_recorded = attempt.status == AttemptStatus.SUCCEEDED
    if is_recorded and attempt.trade_no != row.trade_no:
        detail = Message(
            _("We recorded another trade for this order: %(trade_no)s."), trade_no=attempt.trade_no
        )
        return money_finding(CaseKind.DUPLICATE_PAYMENT, detail, attempt, row)
    if row.amount != attempt.amount:
        detail = gettext_noop("The statement's amount is not the order's.")
        return money_finding(CaseKind.AMOUNT_MISMATCH, detail, attempt, row)
    if row.times > 1:
        detail = Message(_("The statement lists this payment %(times)s times."), times=row.times)
        return money_finding(CaseKind.DUPLICATE_PAYMENT, detail, attempt, row)
    if not is_recorded:
        if Bill.objects.filter(pk=attempt.bill_id, paid_at__isnull=False).exists():
            detail = gettext_noop(
                "We had not recorded this payment, and its bill was paid another way."
            )
            return money_finding(CaseKind.DUPLICATE_PAYMENT, detail, attempt, row, repairable=True)
        detail = gettext_noop("The statement lists this payment, but we had not recorded it.")
        return money_finding(CaseKind.PAID_NOT_RECORDED, detail, attempt, row, repairable=True)
    return _compare_surplus(row, attempt) if attempt.is_surplus else None


def _compare_surplus(row: UnmatchedRow, attempt: Attempt) -> Finding | None:
    """Reports a surplus. One that is being returned is reported once, as repaired."""
    is_returned = attempt.refunds_committed == attempt.amount
    if is_returned and Difference.objects.filter(subject=attempt.order_no, repaired=True).exists():
        return None
    if is_returned:
        detail = gettext_noop("Its bill did not need this payment, and it is refunded.")
    else:
        detail = gettext_noop("Its bill did not need this payment, and it is not refunded.")
    finding = money_finding(CaseKind.DUPLICATE_PAYMENT, detail, attempt, row)
    finding.difference.repaired = is_returned
    return finding


class RefundBook:
    """What we know of some attempts' refunds.

    One made at the channel may be recorded under its number, or only as a rise in the trade's
    refunded total, so those are compared by their sum.
    """

    def __init__(self, attempt_ids: set[str]) -> None:
        self.numbered: dict[tuple[str, str], Refund] = {}
        self.unlisted: Counter[str] = Counter()
        for refund in Refund.objects.filter(attempt__in=attempt_ids):
            if refund.cause == RefundCause.CHANNEL:
                self.unlisted[refund.attempt_id] += refund.amount
            else:
                self.numbered[refund.attempt_id, refund.refund_no] = refund
        seen = StatementEntry.objects.filter(attempt__in=attempt_ids, is_refund=True)
        for id, number, amount in seen.values_list("attempt", "refund_no").annotate(Sum("amount")):
            if (id, number) not in self.numbered:
                self.unlisted[id] -= amount

    def compare(self, row: UnmatchedRow, attempt: Attempt) -> Finding | None:
        detail: str
        refund = self.numbered.get((attempt.id, row.refund_no))
        if row.times > 1:
            detail = Message(_("The statement lists this refund %(times)s times."), times=row.times)
        elif refund is None:
            if self.unlisted[attempt.id] >= row.amount:
                self.unlisted[attempt.id] -= row.amount
                return None
            detail = gettext_noop("The statement lists a refund that we did not make or record.")
            return _refund_finding(detail, attempt, row, None, repairable=True)
        elif refund.amount != row.amount:
            detail = gettext_noop("The statement's amount is not the refund's.")
        elif refund.status == RefundStatus.SUCCEEDED:
            return None
        else:
            detail = Message(
                _("The statement lists this refund, but our record said %(status)s."),
                status=RefundStatus(refund.status),
            )
            repairable = refund.status in UNFINISHED
            return _refund_finding(detail, attempt, row, refund, repairable=repairable)
        return _refund_finding(detail, attempt, row, refund)


def _refund_finding(
    detail: str,
    attempt: Attempt,
    row: UnmatchedRow | None,
    refund: Refund | None,
    *,
    repairable: bool = False,
) -> Finding:
    finding = money_finding(CaseKind.REFUND_MISMATCH, detail, attempt, row, repairable=repairable)
    finding.difference.recorded_amount = refund.amount if refund else None
    if refund:
        finding.difference.refund_no = refund.refund_no
    return finding
