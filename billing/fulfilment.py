"""What each kind of bill delivers when paid, and undoes when refunded.

Settling only marks a bill for follow-up, so a failure here never undoes or repeats a payment.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

from billing.collection import timing
from billing.collection.batches import BATCH, due_by, together_or_alone
from billing.collection.locks import lock_bill, lock_bills, lock_free_bills
from billing.collection.notices import send_owed_notice
from billing.collection.unit_of_work import SCHEDULER, UnitOfWork, unit_of_work
from billing.models import Bill, BillKind, BillStatus, CaseKind
from billing.paid_requests import payments as paid_requests
from billing.purchases.funding import follow_up_purchases
from billing.purchases.packs import follow_up_credit, follow_up_packs
from billing.purchases.usage_bills import follow_up_usage
from billing.subscriptions import upkeep
from billing.subscriptions.context import KINDS
from billing.subscriptions.quota import grants_of_bill
from billing.tax_invoices import follow_refunds
from config.core.errors import Conflict
from entitlements.grants import grant_all

CASE_AFTER_TRIES = 3

# Each brings what its bills pay for in line with their present state, and can be run again.
# It sets `fulfilled_at` on a bill that awaits delivery, and `reversed_at` on one that awaits that.
HANDLERS: dict[str, Callable[[UnitOfWork, Sequence[Bill]], None]] = {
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
        with unit_of_work(now) as uow:
            bills = lock_free_bills(
                uow, due_by(Bill.objects.all(), "fulfilment_due_at", now), BATCH
            )
            ids.extend(bill.id for bill in bills)
            _follow_up(uow, bills)

    if together_or_alone(take_batch, ["batch"]):
        follow_up(ids, now)
    return len(ids)


def follow_up(bill_ids: Sequence[str], now: datetime, actor: str = SCHEDULER) -> None:
    """Acts at once on those of the bills that need it. What fails is left to the sweep."""

    def follow_up_batch(ids: Sequence[str]) -> None:
        with unit_of_work(now, actor) as uow:
            bills = lock_bills(uow, ids).values()
            _follow_up(uow, [bill for bill in bills if bill.fulfilment_due_at])

    marked = Bill.objects.filter(id__in=bill_ids, fulfilment_due_at__isnull=False)
    for id in together_or_alone(follow_up_batch, list(marked.values_list("id", flat=True))):
        _put_off(id, now)


def _follow_up(uow: UnitOfWork, bills: Sequence[Bill]) -> None:
    by_kind = defaultdict(list)
    for bill in bills:
        by_kind[bill.kind].append(bill)
        if bill.fulfilment_tries:
            uow.resolve_case(CaseKind.PAID_NOT_GRANTED, bill.id)
            uow.resolve_case(CaseKind.WORK_FAILING, bill.id)
        bill.fulfilment_due_at, bill.fulfilment_tries = None, 0
    for kind, of_kind in by_kind.items():
        HANDLERS[kind](uow, of_kind)
    follow_refunds(uow, bills)
    for bill in bills:
        if bill.kind != BillKind.PERIOD:
            send_owed_notice(uow, bill)


def _put_off(bill_id: str, now: datetime) -> None:
    with unit_of_work(now) as uow:
        bill = lock_bill(uow, bill_id)
        bill.fulfilment_due_at = now + timing.growing_wait(bill.fulfilment_tries)
        bill.fulfilment_tries += 1
        if bill.fulfilment_tries >= CASE_AFTER_TRIES:
            kind = CaseKind.PAID_NOT_GRANTED if bill.awaits_delivery else CaseKind.WORK_FAILING
            uow.open_case(kind, bill.id, bill)


def grant_again(*, bill_id: str, reason: str, actor: str, now: datetime) -> None:
    """Grants whatever a paid bill should have and has not. Nothing is granted twice."""
    with unit_of_work(now, actor, reason) as uow:
        bill = lock_bill(uow, bill_id)
        if bill.status != BillStatus.SUCCESS or bill.released_at:
            raise Conflict("Only a paid bill grants anything.")
        uow.log(bill, "grant_again")
        if bill.kind in KINDS and bill.fulfilled_at:
            grant_all(grants_of_bill(bill), now)
        else:
            bill.fulfilled_at = None
        _follow_up(uow, [bill])
        uow.resolve_case(CaseKind.PAID_NOT_GRANTED, bill.id)
