"""Creating plans and changing what they cost."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from billing.channels.registry import CHANNEL_NAMES, channel_rules
from billing.models import Plan, Subscription, SubscriptionStatus
from billing.subscriptions.plan_change import change_price
from billing.subscriptions.renewals import renewals_for
from config.core.errors import Conflict, DomainError
from config.db.bulk import insert_all

LONGEST_PERIOD = {"day": 3650, "month": 120, "year": 10}


class PlanExists(Conflict):
    code = "plan_exists"


def plan_channels() -> list[str]:
    rules = {name: channel_rules(name) for name in CHANNEL_NAMES}
    return [name for name, each in rules.items() if each.cycles or each.managed]


def create_plan(*, now: datetime, **fields: Any) -> Plan:
    # A free plan stands beside a paid one unless it is grouped with it.
    fields.setdefault("group", "default" if fields["amount"] else "free")
    plan = Plan(created_at=now, **fields)
    check_plan(plan)
    insert_all([plan], skip_conflicts=True)
    if not Plan.objects.filter(id=plan.id).exists():
        raise PlanExists(_("A plan with this code exists already."), field="code")
    return plan


def check_plan(plan: Plan) -> None:
    rules = channel_rules(plan.channel)
    if plan.currency not in rules.currencies:
        values = {"channel": plan.channel, "names": ", ".join(sorted(rules.currencies))}
        raise DomainError(_("%(channel)s takes only %(names)s."), values, field="currency")
    if plan.interval_count > LONGEST_PERIOD[plan.interval]:
        raise DomainError(_("A period is at most ten years."), field="interval_count")
    if plan.intro_amount is not None and not 0 < plan.intro_amount <= plan.amount:
        text = _("Give a price from 1 up to the amount. For a free start, use trial_days.")
        raise DomainError(text, field="intro_amount")
    renewals_for(plan.channel).check_plan(plan)


@transaction.atomic
def update_plan(plan: Plan, **fields: Any) -> None:
    """Edits a plan. Bills already issued, and existing subscriptions' prices, stay as they are."""
    for name, value in fields.items():
        setattr(plan, name, value)
    check_plan(plan)
    plan.save(update_fields=list(fields))


def apply_price_to_subscribers(plan: Plan, *, actor: str, now: datetime) -> int:
    """Moves subscribers on an older price to the plan's present one. Safe to repeat."""
    on_older_price = (
        Subscription.objects.filter(renewal_plan=plan, ends_at=None)
        .exclude(status=SubscriptionStatus.PENDING)
        .exclude(renewal_amount=plan.amount)
    )
    ids = list(on_older_price.values_list("id", flat=True))
    for id in ids:
        change_price(subscription_id=id, amount=plan.amount, actor=actor, now=now)
    return len(ids)
