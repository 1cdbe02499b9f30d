"""What each kind of bill delivers when paid, and undoes when refunded.

Settling only marks a bill for follow-up, so a failure here never undoes or repeats a payment.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

from billing.collection import timing
from billing.collection.batches import BATCH, due_by, together_or_alone
from billing.collection.changes import SCHEDULER, Changes, changing
from billing.collection.locks import lock_bill, lock_bills, lock_free_bills
from billing.collection.notices import send_owed_notice
from billing.models import Bill, BillKind, BillStatus, CaseKind
from billing.paid_requests import payments as paid_requests
from billing.purchases.funding import follow_up_purchases
from billing.purchases.packs import follow_up_credit, follow_up_packs
from billing.purchases.usage_bills import follow_up_usage
from billing.subscriptions import upkeep
from billing.subscriptions.quota import grants_of_bill
from billing.subscriptions.standing import KINDS
from billing.tax_invoices import follow_refunds
from config.core.errors import Conflict
from entitlements.grants import grant_all

CASE_AFTER_TRIES = 3

# Each brings what its bills pay for in line with their present state, and can be run again.
# It sets `fulfilled_at` on a bill that awaits delivery, and `reversed_at` on one that awaits that.
HANDLERS: dict[str, Callable[[Changes, Sequence[Bill]], None]] = {
    BillKind.PERIOD: upkeep.follow_up_bills,
    BillKind.UPGRADE: upkeep.follow_up_bills,
    BillKind.USAGE: follow_up_usage,
    BillKind.PACK: follow_up_packs,
    BillKind.CREDIT: follow_up_credit,
    BillKind.PURCHASE: follow_up_purchases,
    BillKind.REQUEST: paid_requests.follow_up_bills,
}


def follow_up_due(now: datetime) -> int:
    ids: list[str] = []

    def take_batch(_: object) -> None:
        with changing(now) as changes:
            bills = lock_free_bills(changes, due_by(Bill.objects.all(), "follow_up_at", now), BATCH)
            ids.extend(bill.id for bill in bills)
            _follow_up(changes, bills)

    if together_or_alone(take_batch, ["batch"]):
        follow_up(ids, now)
    return len(ids)


def follow_up(bill_ids: Sequence[str], now: datetime, actor: str = SCHEDULER) -> None:
    """Acts at once on those of the bills that need it. What fails is left to the sweep."""

    def follow_up_batch(ids: Sequence[str]) -> None:
        with changing(now, actor) as changes:
            bills = lock_bills(changes, ids).values()
            _follow_up(changes, [bill for bill in bills if bill.follow_up_at])

    marked = Bill.objects.filter(id__in=bill_ids, follow_up_at__isnull=False)
    for id in together_or_alone(follow_up_batch, list(marked.values_list("id", flat=True))):
        _put_off(id, now)


def _follow_up(changes: Changes, bills: Sequence[Bill]) -> None:
    by_kind = defaultdict(list)
    for bill in bills:
        by_kind[bill.kind].append(bill)
        if bill.follow_up_tries:
            changes.solve_case(CaseKind.PAID_NOT_GRANTED, bill.id)
            changes.solve_case(CaseKind.WORK_FAILING, bill.id)
        bill.follow_up_at, bill.follow_up_tries = None, 0
    for kind, of_kind in by_kind.items():
        HANDLERS[kind](changes, of_kind)
    follow_refunds(changes, bills)
    for bill in bills:
        if bill.kind != BillKind.PERIOD:
            send_owed_notice(changes, bill)


def _put_off(bill_id: str, now: datetime) -> None:
    with changing(now) as changes:
        bill = lock_bill(changes, bill_id)
        bill.follow_up_at = now + timing.growing_wait(bill.follow_up_tries)
        bill.follow_up_tries += 1
        if bill.follow_up_tries >= CASE_AFTER_TRIES:
            kind = CaseKind.PAID_NOT_GRANTED if bill.awaits_delivery else CaseKind.WORK_FAILING
            changes.open_case(kind, bill.id, bill)


def grant_again(*, bill_id: str, reason: str, actor: str, now: datetime) -> None:
    """Grants whatever a paid bill should have and has not. Nothing is granted twice."""
    with changing(now, actor, reason) as changes:
        bill = lock_bill(changes, bill_id)
        if bill.status != BillStatus.SUCCESS or bill.released_at:
            raise Conflict("Only a paid bill grants anything.")
        changes.log(bill, "grant_again")
        if bill.kind in KINDS and bill.fulfilled_at:
            grant_all(grants_of_bill(bill), now)
        else:
            bill.fulfilled_at = None
        _follow_up(changes, [bill])
        changes.solve_case(CaseKind.PAID_NOT_GRANTED, bill.id)
