"""Asking a customer to sign an agreement for their subscription."""

from datetime import date, datetime

from billing.channels.protocol import Client, Link
from billing.channels.registry import channel_rules, get_channel
from billing.collection import timing
from billing.collection.agreements import await_signature, propose_agreement, terms_of
from billing.collection.changes import Changes
from billing.models import Agreement, AgreementStatus, BillStatus, Subscription, SubscriptionStatus
from billing.subscriptions import periods
from billing.subscriptions.period_bills import first_charge_time
from billing.subscriptions.standing import Standing
from billing.subscriptions.upkeep import operating_on
from config.core.errors import Conflict


class CannotSign(Conflict):
    code = "cannot_sign"


def can_sign(standing: Standing) -> bool:
    subscription = standing.subscription
    cycle, amount = subscription.renewal_plan.cycle, subscription.renewal_amount
    return subscription.ends_at is None and periods.can_charge(cycle, amount, standing.rules)


def renews_automatically(subscription: Subscription, now: datetime) -> bool:
    """Whether an active agreement fits the next bill. If not, the customer should sign anew."""
    if channel_rules(subscription.channel).charges_itself:
        return subscription.renews
    cycle, amount = subscription.renewal_plan.cycle, subscription.renewal_amount
    return subscription.ends_at is None and any(
        agreement.covers(amount, now) and (agreement.interval, agreement.interval_count) == cycle
        for agreement in subscription.agreements.all()
    )


def propose(changes: Changes, standing: Standing, first_due: date) -> Agreement:
    """Repeated clicks get the same proposal, so that only one can be signed."""
    subscription = standing.subscription
    terms = {
        "ceiling": subscription.renewal_amount,
        "interval": subscription.renewal_plan.interval,
        "interval_count": subscription.renewal_plan.interval_count,
        "next_charge_date": first_due,
    }
    for each in standing.agreements:
        is_recent = changes.now - each.created_at < timing.DAY / 2
        is_same = all(getattr(each, name) == value for name, value in terms.items())
        if each.status == AgreementStatus.PENDING and is_recent and is_same:
            await_signature(each, changes.now)
            return each
    return propose_agreement(
        changes,
        customer_id=subscription.customer_id,
        subscription=subscription,
        channel=subscription.channel,
        **terms,
    )


def offer_signing(
    *, subscription_id: str, client: str, return_url: str, actor: str, now: datetime
) -> tuple[Agreement, Link]:
    with operating_on(subscription_id, now, actor) as (changes, standing):
        if not can_sign(standing):
            raise CannotSign("This subscription is cancelled, or its plan is paid by link only.")
        agreement = propose(changes, standing, _first_due_date(standing, now))
    link = get_channel(agreement.channel).signing_link(
        terms_of(agreement), now, client=Client(client), return_url=return_url
    )
    return agreement, link


def _first_due_date(standing: Standing, now: datetime) -> date:
    """That of the next period if it can still be charged, else that of the one after."""
    subscription, rules, bill = standing.subscription, standing.rules, standing.unpaid()
    plan = subscription.renewal_plan
    if subscription.status == SubscriptionStatus.PENDING:
        trial_end = periods.add_days(now, plan.trial_days)
        end = trial_end if subscription.trial_ends_at else subscription.current_period_end
        return max(periods.due_date(end, plan.cycle, rules), timing.channel_date(now, rules))
    due = standing.expected_due_date
    noticed = bill and bill.noticed_at and bill.status != BillStatus.FAILED
    if (noticed and now + timing.HOUR < timing.closing(due, rules)) or first_charge_time(
        standing, due, now
    ):
        return due
    end = periods.period_end(subscription.anchor, standing.paid_through, plan.cycle)
    if end <= now + timing.DAY:
        end = periods.period_end(now, now, plan.cycle)
    return periods.due_date(end, plan.cycle, rules)
