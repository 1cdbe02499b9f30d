"""Bringing subscriptions up to date with their bills, their agreements and the time.

Every operation ends here, and running it again changes nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from billing.collection import timing
from billing.collection.bills import close_bill
from billing.collection.changes import Changes, changing
from billing.collection.locks import lock_subscription
from billing.collection.notices import ask_for_payment, send_owed_notice
from billing.models import Bill, BillKind, BillStatus, FailureClass, SubscriptionStatus
from billing.purchases.metering import meter_periods
from billing.subscriptions import access, periods
from billing.subscriptions.delivery import (
    deliver_paid_bills,
    enter_prepaid_period,
    start_trial,
    undo_upgrade,
)
from billing.subscriptions.ending import end_subscription
from billing.subscriptions.managed.mandates import may_be_checking_out
from billing.subscriptions.next_bill import tend_next_bill
from billing.subscriptions.standing import Standing, load_standings
from entitlements.access import Deadlines, set_access
from entitlements.grants import GrantTerms, grant_all, withdraw_grants

S = SubscriptionStatus
REMINDER_AHEAD = timing.DAY


def upkeep(changes: Changes, standings: Sequence[Standing], *, may_issue: bool = False) -> None:
    grants = [grant for each in standings for grant in _advance(changes, each, may_issue)]
    started = [each for each in standings if each.subscription.paid_through]
    deadlines = set_access(
        [access.access_terms(each, changes.now) for each in started], changes.now
    )
    grant_all(grants, changes.now)
    meter_periods(changes, started)
    for standing in started:
        _follow_deadlines(changes, standing, deadlines[standing.subscription.id])
    for standing in standings:
        moments = _moments_ahead(standing, deadlines.get(standing.subscription.id), changes.now)
        ahead = (at for at in moments if at and at > changes.now)
        standing.subscription.next_action_at = min(ahead, default=None)


@contextmanager
def operating_on(
    subscription_id: str, now: datetime, actor: str, reason: str = ""
) -> Iterator[tuple[Changes, Standing]]:
    """Locks a subscription that is up to date, and brings it up to date again afterwards."""
    with changing(now, actor, reason) as changes:
        standings = load_standings(changes, [lock_subscription(changes, subscription_id)])
        upkeep(changes, standings)
        yield changes, standings[0]
        upkeep(changes, load_standings(changes, [standings[0].subscription]))


def follow_up_bills(changes: Changes, bills: Sequence[Bill]) -> None:
    """Fulfilment of period and upgrade bills."""
    owners = {bill.subscription_id: bill.subscription for bill in bills if bill.subscription}
    upkeep(changes, load_standings(changes, owners.values()))
    if refunded := [bill for bill in bills if bill.awaits_reversal]:
        ids = [bill.id for bill in refunded]
        swaps = Bill.objects.filter(reference__in=ids).exclude(reference="")
        withdraw_grants([*ids, *swaps.values_list("id", flat=True)], changes.now)
        for bill in refunded:
            bill.reversed_at = changes.now
            changes.log(bill, "withdraw_grant")
            if bill.kind == BillKind.UPGRADE and bill.subscription:
                (standing,) = load_standings(changes, [bill.subscription])
                undo_upgrade(changes, standing, bill)
                upkeep(changes, [standing])


def _advance(changes: Changes, standing: Standing, may_issue: bool) -> list[GrantTerms]:
    subscription, now = standing.subscription, changes.now
    grants = deliver_paid_bills(changes, standing)
    if subscription.status == S.PENDING:
        grants += _tend_checkout(changes, standing)
    if subscription.status in (S.PENDING, S.CANCELED):
        return grants
    enter_prepaid_period(changes, standing)
    if (upgrade := standing.unpaid(BillKind.UPGRADE)) and upgrade.period[1] <= now:
        close_bill(changes, upgrade, "The period it was for is over.")
    _tend_agreement(changes, standing)
    if subscription.ends_at and subscription.ends_at <= now:
        end_subscription(changes, standing, subscription.ends_at, "The cancelled period ended.")
    elif subscription.renews and not standing.rules.charges_itself:
        tend_next_bill(changes, standing, may_issue=may_issue)
    return grants


def _tend_checkout(changes: Changes, standing: Standing) -> list[GrantTerms]:
    subscription, rules = standing.subscription, standing.rules
    if rules.charges_itself:
        if may_be_checking_out(subscription):
            return []
    elif subscription.trial_ends_at:
        can_sign = periods.can_charge(subscription.plan.cycle, subscription.amount, rules)
        if standing.agreement or not can_sign:
            return start_trial(changes, standing)
    if changes.now >= _checkout_end(standing) and not standing.open_attempts:
        end_subscription(changes, standing, changes.now, "The checkout was not completed.")
    return []


def _checkout_end(standing: Standing) -> datetime:
    return standing.subscription.created_at + timedelta(hours=standing.policy.checkout_hours)


def _tend_agreement(changes: Changes, standing: Standing) -> None:
    agreement, bill = standing.agreement, standing.unpaid()
    if agreement is None:
        return
    if agreement.valid_until and agreement.valid_until <= changes.now:
        changes.move(agreement.expire, changes.now)
    elif bill and bill.notice_owed and bill.failure_class in _ABOUT_THE_AGREEMENT:
        agreement.ask_about(changes.now)


_ABOUT_THE_AGREEMENT = (FailureClass.AUTHORIZATION, FailureClass.WINDOW)


def _follow_deadlines(changes: Changes, standing: Standing, deadlines: Deadlines) -> None:
    subscription, now = standing.subscription, changes.now
    access.follow_tier(changes, standing, deadlines)
    lapsed = subscription.status != S.CANCELED and subscription.tier == "terminated"
    if lapsed and not standing.open_attempts and not access.is_our_turn(standing, now):
        end_subscription(changes, standing, deadlines.terminated_at or now, "It stayed unpaid.")
    bill = standing.unpaid()
    if bill is None or subscription.hold:
        return
    send_owed_notice(changes, bill)
    remind_at = _reminder_time(standing)
    if remind_at and bill.created_at < remind_at <= now < standing.paid_through:
        ask_for_payment(changes, bill, "payment_reminder")


def _reminder_time(standing: Standing) -> datetime | None:
    bill = standing.unpaid()
    if bill and bill.status == BillStatus.ACTION_REQUIRED and not bill.failures:
        return None if bill.next_retry_at else standing.paid_through - REMINDER_AHEAD
    return None


def _moments_ahead(
    standing: Standing, deadlines: Deadlines | None, now: datetime
) -> Iterator[datetime | None]:
    subscription = standing.subscription
    if subscription.status == S.CANCELED:
        return
    if deadlines is None:
        yield max(_checkout_end(standing), now + timing.HOUR)
        return
    yield from (at for _, at in access.steps_of(deadlines))
    yield subscription.current_period_end
    yield _reminder_time(standing)
    yield standing.agreement.valid_until if standing.agreement else None
    if subscription.tier == "terminated" or (subscription.hold and now >= standing.paid_through):
        yield now + timing.DAY
