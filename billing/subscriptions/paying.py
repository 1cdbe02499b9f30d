"""Paying a bill by hand: look at our state, then ask the channel, then decide."""

from datetime import datetime

from billing.channels.registry import channel_rules
from billing.collection import timing
from billing.collection.changes import Changes, changing
from billing.collection.links import Offer, ask_before_paying, is_usable_link, offer_link, open_link
from billing.collection.locks import lock_bill, open_attempt_of
from billing.collection.pauses import is_restoring
from billing.collection.payments import BillNotPayable, pay_outside, require_free_slot
from billing.models import (
    Agreement,
    Attempt,
    Bill,
    BillKind,
    BillStatus,
    SubscriptionStatus,
    Trigger,
)
from billing.models.bill import PAID
from billing.subscriptions import periods
from billing.subscriptions.period_bills import restart_from_today
from billing.subscriptions.signing import can_sign, propose
from billing.subscriptions.standing import Standing, load_standings
from billing.subscriptions.upkeep import upkeep
from config.core import clock
from config.core.errors import NotFound


def latest_replacement(bill_id: str) -> str:
    while newer := Bill.objects.filter(replaces=bill_id).values_list("id", flat=True).first():
        bill_id = newer
    return bill_id


def offer_payment(
    *,
    bill_id: str,
    actor: str,
    now: datetime,
    client: str = "web",
    return_url: str = "",
    sign: bool = False,
) -> Offer:
    """With `sign`, the customer also signs a new agreement, where the plan can have one."""
    if not Bill.objects.filter(id=bill_id).exists():
        raise NotFound("No such bill.")
    ask_before_paying(latest_replacement(bill_id), now, actor)
    with changing(clock.now(), actor) as changes:
        bill, standing = _lock_current(changes, bill_id)
        if bill.status in PAID:
            return Offer(bill, "paid")
        if bill.status == BillStatus.CLOSED:
            raise BillNotPayable("The bill is closed, so nothing is owed on it.")
        attempt = open_attempt_of(changes, bill)
        if attempt is None and not _may_be_collected_elsewhere(bill, standing):
            attempt = _open(changes, bill, standing, client, sign)
    if attempt is None or not is_usable_link(attempt, changes.now):
        return Offer(bill, "confirming")
    return offer_link(attempt, client, return_url, changes.now)


def record_offline_payment(
    *, bill_id: str, reference: str, reason: str, actor: str, now: datetime
) -> Bill:
    """Returns the bill that it paid, which may be a replacement."""
    with changing(now, actor, reason) as changes:
        bill = lock_bill(changes, bill_id)
        require_free_slot(bill)
        if bill.subscription and bill.kind == BillKind.PERIOD:
            (standing,) = load_standings(changes, [bill.subscription])
            if _has_days_without_service(standing, bill, now):
                bill = restart_from_today(changes, standing, bill)
        pay_outside(changes, bill, Trigger.OFFLINE, reference)
    return bill


def _lock_current(changes: Changes, bill_id: str) -> tuple[Bill, Standing | None]:
    bill, standing = lock_bill(changes, bill_id), None
    if bill.subscription and bill.kind == BillKind.PERIOD and bill.status not in PAID:
        (standing,) = load_standings(changes, [bill.subscription])
        if not is_restoring():
            upkeep(changes, [standing])
        changes.flush()
        bill = lock_bill(changes, latest_replacement(bill_id))
    return bill, standing


def _may_be_collected_elsewhere(bill: Bill, standing: Standing | None) -> bool:
    held = standing is not None and standing.subscription.hold
    return bool(held or channel_rules(bill.channel).charges_itself) or is_restoring()


def _open(
    changes: Changes, bill: Bill, standing: Standing | None, client: str, sign: bool
) -> Attempt:
    signs: Agreement | None = None
    if standing:
        if _has_days_without_service(standing, bill, changes.now):
            bill = restart_from_today(changes, standing, bill)
        if sign and can_sign(standing):
            cycle = standing.subscription.renewal_plan.cycle
            due = periods.due_date(bill.period[1], cycle, standing.rules)
            signs = propose(changes, standing, due)
    return open_link(changes, bill, bill.channel, client, signs)


def _has_days_without_service(standing: Standing, bill: Bill, now: datetime) -> bool:
    start, end = bill.period
    stopped = (SubscriptionStatus.PENDING, SubscriptionStatus.SUSPENDED)
    return end <= now or (standing.subscription.status in stopped and now - start > timing.HOUR)
