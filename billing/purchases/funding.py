"""Taking a purchase from its reservation to a bill, and keeping it in step with that bill."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from billing.collection.bills import bill_number, close_bill
from billing.collection.changes import Changes
from billing.collection.locks import lock_bills
from billing.collection.notices import ask_for_payment
from billing.models import Agent, Bill, BillKind, BillStatus, Purchase, PurchaseStatus
from billing.models.bill import IN_FLIGHT, WAITING
from billing.models.purchase import PAID, UNPAID
from billing.purchases.agents import count_failure
from billing.purchases.common import issue_order, mark_followed, work_off
from billing.purchases.credit import pay_from_credit, return_refunded_credit
from billing.purchases.delegation import charge_under_delegation, doubt_delegation
from entitlements.accounts import lock_accounts
from notifications.outbox import Notice

S = PurchaseStatus
APPROVE_WITHIN = timedelta(days=1)
PRICE_WITHIN = timedelta(hours=1)
REFUSED = (BillStatus.ACTION_REQUIRED, BillStatus.FAILED)


def lock_purchases(changes: Changes, ids: Iterable[str]) -> list[Purchase]:
    """With their bills and agents. One that was billed while we waited is left out."""
    rows = Purchase.objects.filter(id__in=list(ids)).order_by("id")
    seen = list(rows.values_list("bill_id", "customer_id"))
    bills = lock_bills(changes, [bill_id for bill_id, _ in seen if bill_id])
    lock_accounts([customer_id for _, customer_id in seen], changes.now)
    changes.flush()
    purchases = changes.track(row for row in rows if row.bill_id is None or row.bill_id in bills)
    agents = Agent.objects.filter(id__in={purchase.agent_id for purchase in purchases})
    agent_of = {agent.id: agent for agent in changes.track(agents)}
    for purchase in purchases:
        purchase.agent = agent_of[purchase.agent_id]
        purchase.bill = bills.get(purchase.bill_id or "")
    return purchases


def advance(changes: Changes, purchase: Purchase) -> None:
    """The next step of a purchase that holds its budget and has no bill."""
    changes.withdraw(purchase.id)
    if purchase.amount > purchase.approved_amount:
        _ask_approval(changes, purchase)
    elif purchase.price_is_final:
        _bill(changes, purchase)
    elif purchase.status == S.NEEDS_APPROVAL:
        changes.move(purchase.await_price, changes.now + PRICE_WITHIN)


def _ask_approval(changes: Changes, purchase: Purchase) -> None:
    changes.move(purchase.ask_approval, changes.now + APPROVE_WITHIN)
    shown = ("merchant", "purpose", "amount", "currency", "expires_at")
    notice = Notice(
        recipient_id=purchase.customer_id,
        kind="purchase_needs_approval",
        key=f"purchase_needs_approval:{purchase.id}:{purchase.amount}",
        topic=purchase.id,
        values={"agent": purchase.agent.name, **{name: getattr(purchase, name) for name in shown}},
    )
    changes.notify(notice)


def _bill(changes: Changes, purchase: Purchase) -> None:
    """Credit pays it, or else the agent's delegation, or else the customer by link."""
    bill = issue_order(
        changes,
        number=bill_number(changes, purchase.id),
        kind=BillKind.PURCHASE,
        customer_id=purchase.customer_id,
        reference=purchase.id,
        description=f"{purchase.merchant}: {purchase.purpose}"[:200],
        amount=purchase.amount,
        currency=purchase.currency,
    )
    changes.move(purchase.await_payment, bill)
    pay_from_credit(changes, [bill])
    if bill.paid_at:
        _follow(changes, purchase, bill)
    elif not charge_under_delegation(changes, purchase.agent, bill):
        ask_for_payment(changes, bill, "pay_link")


def follow_up_purchases(changes: Changes, bills: Sequence[Bill]) -> None:
    purchases = lock_purchases(changes, [bill.reference for bill in bills])
    # A pause gives an unpaid purchase its expiry.
    payable = [each.bill for each in purchases if each.bill and each.expires_at is None]
    pay_from_credit(changes, [bill for bill in payable if bill.agreement_id is None])
    return_refunded_credit(changes, bills)
    for purchase in purchases:
        assert purchase.bill is not None
        _follow(changes, purchase, purchase.bill)


def _follow(changes: Changes, purchase: Purchase, bill: Bill) -> None:
    if purchase.status == S.AWAITING_PAYMENT:
        if bill.paid_at:
            changes.move(purchase.mark_paid)
        elif bill.status == BillStatus.CLOSED:
            changes.move(purchase.lapse)
        elif bill.status in REFUSED:
            end_unpaid(changes, purchase, purchase.decline, "The payment was refused.")
            doubt_delegation(changes, bill)
            count_failure(changes, purchase.agent)
    if bill.status == BillStatus.REFUNDED and purchase.status in PAID:
        changes.move(purchase.mark_refunded)
    mark_followed(changes, bill)


def end_unpaid(
    changes: Changes, purchase: Purchase, transition: Callable[[], None], reason: str = ""
) -> None:
    """Frees its budget. No payment of it may be under way."""
    changes.move(transition, reason=reason)
    changes.withdraw(purchase.id)
    if purchase.bill and purchase.bill.status in WAITING:
        close_bill(changes, purchase.bill, reason)


def lapse_due_purchases(now: datetime) -> int:
    return work_off(Purchase.objects.all(), "expires_at", _lapse, now)


def _lapse(changes: Changes, ids: Sequence[str]) -> None:
    for purchase in lock_purchases(changes, ids):
        if purchase.bill:
            _follow(changes, purchase, purchase.bill)
        if purchase.expires_at is None or changes.now < purchase.expires_at:
            continue
        if purchase.status not in UNPAID:
            changes.move(purchase.complete, reason="The agent reported no failure.")
        elif purchase.bill and purchase.bill.status in IN_FLIGHT:
            # A payment under way is seen through, and keeps its budget.
            purchase.expires_at = changes.now + timedelta(minutes=1)
        else:
            end_unpaid(changes, purchase, purchase.lapse, "Its time ran out.")
