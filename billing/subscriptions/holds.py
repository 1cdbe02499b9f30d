"""What staff decide about a subscription that is held or behind."""

from collections.abc import Sequence
from datetime import datetime

from billing.collection.changes import changing
from billing.collection.locks import lock_subscriptions
from billing.models import Hold
from billing.subscriptions.dates import record_collected_elsewhere, release_date_hold
from billing.subscriptions.ending import stop_renewing
from billing.subscriptions.standing import load_standings
from billing.subscriptions.upkeep import operating_on, upkeep
from config.core.errors import Conflict, DomainError


def release_holds(ids: Sequence[str], now: datetime, actor: str) -> int:
    """Lets imported subscriptions be billed. Returns how many were still held."""
    with changing(now, actor) as changes:
        held = [s for s in lock_subscriptions(changes, ids).values() if s.hold == Hold.IMPORT]
        standings = load_standings(changes, held)
        for standing in standings:
            standing.subscription.hold = ""
            changes.log(standing.subscription, "release")
            if standing.subscription.ends_at:
                stop_renewing(changes, standing, "It was imported as cancelled.")
        upkeep(changes, standings)
    return len(held)


def settle_date_ahead(
    *, subscription_id: str, was_collected: bool, reason: str, actor: str, now: datetime
) -> None:
    """Either the next period was paid elsewhere, or it is owed and is paid by link."""
    with operating_on(subscription_id, now, actor, reason) as (changes, standing):
        if standing.subscription.hold != Hold.DATE_AHEAD:
            raise Conflict("This subscription is not held for its agreement's date.")
        release_date_hold(changes, standing)
        if was_collected:
            record_collected_elsewhere(changes, standing)
        else:
            standing.subscription.link_only_from = standing.paid_through


def extend_grace(
    *, subscription_id: str, until: datetime, reason: str, actor: str, now: datetime
) -> None:
    if until <= now:
        raise DomainError("until: Give a time in the future.", param="until")
    with operating_on(subscription_id, now, actor, reason) as (changes, standing):
        if not standing.subscription.renews:
            raise Conflict("Only a subscription that is renewing has grace.")
        standing.subscription.grace_until = until
        changes.log(standing.subscription, "extend_grace", f"Until {until.isoformat()}. {reason}")
