"""The plain sentences that a page leads with: what happened, to what money, and what comes next."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Q, Sum
from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from billing.admin.common.display import tone_of, when
from billing.collection.codes import look_up
from billing.collection.pauses import active_pauses, paused_bills
from billing.models import (
    Attempt,
    AttemptStatus,
    Bill,
    BillKind,
    BillStatus,
    Customer,
    ErrorCode,
    Refund,
    RefundStatus,
)
from billing.models.bill import IN_FLIGHT, PAID, UNPAID
from config.core.money import format_money

S = BillStatus


def is_chinese() -> bool:
    return get_language() != "en"


@dataclass(frozen=True)
class Summary:
    tone: str
    headline: str
    sentences: Sequence[str] = ()

    @property
    def text(self) -> str:
        return ("" if is_chinese() else " ").join(filter(None, self.sentences))


def meaning_in(known: ErrorCode) -> str:
    own = known.meaning_zh if is_chinese() else known.meaning
    return own or known.meaning or known.meaning_zh or known.get_failure_class_display()


def meaning_of(channel: str, code: str) -> str:
    return meaning_in(look_up(channel, code))


def meanings_of(codes: set[str]) -> dict[str, str]:
    return {known.code: meaning_in(known) for known in ErrorCode.objects.filter(code__in=codes)}


def bill_summary(bill: Bill) -> Summary:
    attempts = list(bill.attempts.order_by("attempt_no"))
    if bill.status in PAID:
        headline, sentences = _paid(bill, attempts)
    elif bill.status in IN_FLIGHT:
        headline, sentences = _in_flight(bill, attempts)
    elif bill.status == S.CLOSED:
        headline = _("Nothing is owed. The bill was closed on %(time)s.")
        headline, sentences = headline % {"time": when(bill.closed_at)}, _closed(attempts)
    else:
        headline, sentences = _waiting(bill)
    refunds = [_refund(refund) for refund in bill.refunds.order_by("id")]
    tone = "warn" if any(each.is_surplus for each in attempts) else tone_of(bill.status)
    return Summary(tone, headline, [*sentences, *refunds])


def _paid(bill: Bill, attempts: list[Attempt]) -> tuple[str, list[str]]:
    payments = [each for each in attempts if each.status == AttemptStatus.SUCCEEDED]
    facts = {"amount": format_money(bill.amount, bill.currency), "time": when(bill.paid_at)}
    if not payments:
        headline = _("No money was taken. This bill is free.")
    elif len(payments) > 1:
        headline = _("Paid %(count)d times, %(amount)s each. Only one payment is kept.")
    elif bill.status == S.REFUNDED:
        headline = _("Paid once, %(amount)s on %(time)s, and refunded in full.")
    else:
        headline = _("Paid once: %(amount)s on %(time)s.")
    sentences = [
        _("%(way)s on %(time)s.") % {"way": each.get_trigger_display(), "time": when(each.paid_at)}
        if len(payments) > 1
        else _("Method: %(way)s.") % {"way": each.get_trigger_display()}
        for each in payments
    ]
    if failed := sum(each.status == AttemptStatus.FAILED for each in attempts):
        text = ngettext(
            "%(count)d other attempt took no money.",
            "%(count)d other attempts took no money.",
            failed,
        )
        sentences.append(text % {"count": failed})
    if bill.status == S.SUCCESS and not bill.released_at:
        late = _("What it pays for has not been granted yet. That is retried automatically.")
        sentences.append(late if bill.awaits_delivery else _("What it pays for has been granted."))
    return headline % {**facts, "count": len(payments)}, sentences


def _in_flight(bill: Bill, attempts: list[Attempt]) -> tuple[str, list[str]]:
    attempt = next((each for each in attempts if each.is_open), attempts[-1])
    facts = {"amount": format_money(bill.amount, bill.currency), "time": when(attempt.expires_at)}
    if bill.status == S.UNKNOWN:
        headline = _("We do not know yet whether %(amount)s was taken.")
    elif attempt.status == AttemptStatus.CLOSING:
        headline = _("No money has arrived. We are closing the order for %(amount)s.")
    elif attempt.is_link:
        headline = _("No money has arrived yet. A pay link for %(amount)s is open until %(time)s.")
    else:
        headline = _("A charge of %(amount)s is under way.")
    asking = _(
        "We ask the channel again on %(time)s. No second payment can start before it answers."
    )
    return headline % facts, [_cause(bill), asking % {"time": when(attempt.next_action_at)}]


def _closed(attempts: list[Attempt]) -> list[str]:
    if any(each.is_open for each in attempts):
        return [_("One payment is still being confirmed. If it went through, it is refunded.")]
    if any(each.is_surplus for each in attempts):
        return [_("A payment arrived after that, so it goes back to the customer.")]
    return [_("No money was taken.")]


def _waiting(bill: Bill) -> tuple[str, list[str]]:
    headline = _("No money was taken. %(amount)s is unpaid.")
    if bill.status == S.INIT:
        headline = _("Not charged yet. %(amount)s is to be paid.")
    sentences = [_cause(bill), _next_charge(bill)]
    is_overdue = bill.kind == BillKind.PERIOD and bill.status != S.INIT
    if is_overdue and bill.subscription and bill.subscription.suspends_at:
        is_stopped = bill.subscription.tier in ("suspended", "terminated")
        text = (
            _("Service stopped on %(time)s.")
            if is_stopped
            else _("Unpaid, service stops on %(time)s.")
        )
        sentences.append(text % {"time": when(bill.subscription.suspends_at)})
    return headline % {"amount": format_money(bill.amount, bill.currency)}, sentences


def _next_charge(bill: Bill) -> str:
    if not bill.next_retry_at:
        return _("No automatic charge is planned, so the customer has to pay by link.")
    if Bill.objects.filter(paused_bills(active_pauses()), id=bill.id).exists():
        return _("Collection is paused, so the next charge waits until it resumes.")
    return _("The next automatic charge is on %(time)s.") % {"time": when(bill.next_retry_at)}


def _cause(bill: Bill) -> str:
    if not bill.last_error_code:
        return ""
    return _("Last error: %(meaning)s.") % {
        "meaning": meaning_of(bill.channel, bill.last_error_code)
    }


def _refund(refund: Refund) -> str:
    if refund.status == RefundStatus.SUCCEEDED:
        text = _("%(amount)s was refunded on %(time)s.")
    elif refund.status == RefundStatus.FAILED:
        text = _("A refund of %(amount)s failed.")
    else:
        text = _("A refund of %(amount)s is on its way.")
    amount = format_money(refund.amount, refund.currency)
    return text % {"amount": amount, "time": when(refund.refunded_at)}


def latest_bill(**owner: str) -> Bill | None:
    """The one a customer most likely asks about: an unpaid one that was tried, else the newest."""
    bills = Bill.objects.filter(**owner).order_by("-id")
    return bills.filter(status__in=UNPAID).exclude(status=S.INIT).first() or bills.first()


def customer_summary(customer: Customer) -> Summary:
    if (bill := latest_bill(customer=customer.id)) is None:
        return Summary("plain", _("No money was taken. This customer has no bills yet."))
    summary = bill_summary(bill)
    headline = _("%(bill)s: %(summary)s") % {"bill": bill.description, "summary": summary.headline}
    earlier = "" if bill.paid_at else _last_payment(customer)
    return Summary(summary.tone, headline, [*summary.sentences, earlier, *_totals(customer)])


def _last_payment(customer: Customer) -> str:
    paid = customer.bills.filter(paid_at__isnull=False, amount__gt=0)
    if (bill := paid.order_by("-paid_at").first()) is None:
        return ""
    facts = {"amount": format_money(bill.amount, bill.currency), "time": when(bill.paid_at)}
    return _("The last payment was %(amount)s on %(time)s.") % facts


def _totals(customer: Customer) -> list[str]:
    payments = Attempt.objects.filter(bill__customer=customer, status=AttemptStatus.SUCCEEDED)
    refunds = Refund.objects.filter(bill__customer=customer, status=RefundStatus.SUCCEEDED)
    twice = Count("bill", distinct=True, filter=Q(is_surplus=True, bill__paid_at__isnull=False))
    totals = payments.aggregate(paid=Sum("amount", default=0), count=Count("id"), twice=twice)
    refunded = refunds.aggregate(total=Sum("amount", default=0))["total"]
    totals |= {"paid": format_money(totals["paid"], "CNY"), "back": format_money(refunded, "CNY")}
    in_all = ngettext(
        "In all: %(count)d payment of %(paid)s, with %(back)s refunded.",
        "In all: %(count)d payments totalling %(paid)s, with %(back)s refunded.",
        totals["count"],
    )
    doubled = ngettext(
        "%(twice)d bill was paid twice.", "%(twice)d bills were paid twice.", totals["twice"]
    )
    return [in_all % totals, doubled % totals if totals["twice"] else _("No bill was paid twice.")]
