"""Describes each subscription's bills and grants as facts whose schedule gives the same service."""

from collections import defaultdict
from datetime import timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta
from django.db import migrations
from django.utils import timezone

BATCH = 500
OPENING = ("period", "trial")

# Overage that a change of plan had made void was kept with a cap of nothing.
PRICE_OVERAGE = """
    UPDATE entitlements_grant g
    SET price = m.price_id, withdrawn_at = CASE WHEN m.is_void THEN g.starts_at END
    FROM billing_meteredperiod m
    WHERE g.kind = 'overage'
        AND (g.subscription_id, g.starts_at, g.meter) = (m.subscription_id, m.starts_at, m.meter)
"""
DATE_FREEZES = """
    UPDATE entitlements_access a SET freeze_times = ARRAY[coalesce(
        (SELECT min(created_at) FROM billing_bill
         WHERE customer_id = a.account_id AND kind = 'usage'
            AND paid_at IS NULL AND closed_at IS NULL),
        business_time(now()))]
    WHERE overage_frozen
"""
# A refunded period left the one before it usable with no end.
END_LEFTOVERS = """
    WITH rules AS (
        UPDATE entitlements_refillrule r SET usable_until = s.current_period_end
        FROM billing_subscription s WHERE s.id = r.subscription_id
            AND r.period_start < s.current_period_start AND r.usable_until > s.current_period_end)
    UPDATE entitlements_grant g SET usable_until = s.current_period_end
    FROM billing_subscription s WHERE s.id = g.subscription_id
        AND g.period_start < s.current_period_start AND g.usable_until > s.current_period_end
"""
SYNC_ALL = """
    UPDATE billing_subscription SET next_action_at = least(next_action_at, business_time(now()))
    WHERE status NOT IN ('pending', 'canceled')
"""


def seconds(start, end):
    return max((end - start) // timedelta(seconds=1), 1)


def is_on_anchor(anchor, start):
    anchor, start = timezone.localtime(anchor), timezone.localtime(start)
    months = (start.year - anchor.year) * 12 + start.month - anchor.month
    return anchor + relativedelta(months=months) == start


class Describer:
    """Builds one subscription's facts. Their keys are those that its grants already have."""

    def __init__(self, model, plans, subscription, bills, grants):
        self.model, self.plans, self.subscription = model, plans, subscription
        self.bills = {bill.id: bill for bill in bills}
        self.refilled = {grant.period_start for grant in grants if grant.kind == "refill"}
        self.refill_of = {grant.allowance: grant.refill for grant in grants if grant.refill}
        self.grants = defaultdict(list)
        for grant in grants:
            if grant.kind != "refill":
                self.grants[grant.key.removesuffix(f":{grant.meter}")].append(grant)
        self.facts = []

    def describe(self):
        given = [each for each in self.grants.items() if each[1][0].source == self.subscription.id]
        steps = [(grants[0], self.add_given, (key, grants)) for key, grants in given]
        steps += [(bill, self.add_bill, (bill,)) for bill in self.bills.values()]
        steps.sort(key=lambda step: (step[0].kind not in OPENING, step[0].created_at, step[0].id))
        for _, add, arguments in steps:
            add(*arguments)
        if self.subscription.paid_through:
            self.keep_current_terms()
        return self.facts

    def add(self, kind, key, span, plan, price, first, **values):
        start, end = span
        anchor, period_start, length = self.subscription.anchor, start, seconds(start, end)
        if kind not in OPENING and (
            opening := self.opening_before(start, kind, values["created_at"])
        ):
            period_start, length = opening.starts_at, opening.period_seconds
        # Refills that have begun keep their days.
        is_anchored = (kind, plan.refill) == ("period", "month") and start not in self.refilled
        defaults = {
            "amount": price,
            "allowances": first,
            "effective_at": start,
            "refill": self.refill(key, plan),
            "refill_anchor": anchor if is_anchored and is_on_anchor(anchor, start) else start,
        }
        fact = self.model(
            subscription=self.subscription,
            kind=kind,
            key=key,
            period_start=period_start,
            starts_at=start,
            ends_at=end,
            period_seconds=length,
            plan=plan,
            price=price,
            first_allowances=first,
            **{**defaults, **values},
        )
        self.facts.append(fact)
        return fact

    def refill(self, key, plan):
        grants = self.grants.get(key)
        return self.refill_of.get(grants[0].key, "") if grants else plan.refill

    def opening_before(self, start, kind, created_at):
        openings = [
            fact
            for fact in self.facts
            if fact.kind in OPENING and fact.effective_at
            if not fact.released_at or fact.released_at >= created_at
            if fact.starts_at < start or (fact.starts_at == start and kind == "upgrade")
        ]
        return max(openings, key=lambda fact: (fact.starts_at, fact.created_at), default=None)

    def standing(self, period_start):
        return [
            fact
            for fact in self.facts
            if fact.period_start == period_start and fact.effective_at and not fact.released_at
        ]

    def plan_fact(self, period_start):
        standing = self.standing(period_start)
        upgrades = [fact for fact in standing if fact.kind == "upgrade" and not fact.refunded_at]
        return (upgrades or standing[:1] or [None])[-1]

    def add_given(self, key, grants):
        """A trial, an adopted period, added days, or an upgrade that was imported."""
        grant, subscription = grants[0], self.subscription
        span = grant.starts_at, grant.ends_at
        plan, price = self.plans[subscription.plan_id], subscription.amount
        if grant.kind == "extension":
            opening = self.opening_before(grant.starts_at, grant.kind, grant.created_at)
            if present := opening and self.plan_fact(opening.starts_at):
                plan, price = present.plan, present.price
        elif grant.kind in OPENING:
            # The first upgrade knows the plan that it replaced.
            for bill in self.bills.values():
                if bill.upgraded_from and bill.period_start < grant.ends_at:
                    plan, price = self.plans[bill.upgraded_from[0]], bill.upgraded_from[1]
                    break
        quantities = {each.meter: each.quantity for each in grants if each.meter != "none"}
        fact = self.add(grant.kind, key, span, plan, price, quantities, created_at=grant.created_at)
        if grant.kind == "extension":
            fact.amount = price * seconds(*span) // fact.period_seconds
            fact.allowances = quantities if fact.refill else plan.allowances
            fact.leftovers_until = fact.ends_at
        elif grant.kind != "period":
            fact.amount = 0

    def add_bill(self, bill):
        if bill.reference:
            self.add_downgrade(bill)
            return
        fact = self.add_paid_by(bill, bill.kind, bill, bill.allowances, bill.created_at)
        if bill.kind == "upgrade":
            earlier = self.standing(fact.period_start)
            if not fact.refill:
                given = [
                    each
                    for each in earlier
                    if each is not fact and each.kind != "extension"
                    if each.kind != "upgrade"
                    or not each.refunded_at
                    or each.refunded_at > bill.created_at
                ]
                fact.allowances = {
                    meter: max(quantity - sum(f.allowances.get(meter, 0) for f in given), 0)
                    for meter, quantity in fact.plan.allowances.items()
                }
            fact.effective_at = bill.fulfilled_at and max(bill.fulfilled_at, bill.period_start)

    def add_paid_by(self, payer, kind, terms, allowances, created_at, suffix=""):
        return self.add(
            kind,
            f"{terms.id}:{kind}:{terms.period_start.timestamp():.0f}{suffix}",
            (terms.period_start, terms.period_end),
            self.plans[terms.plan_id],
            terms.plan_amount,
            allowances,
            bill=payer,
            amount=payer.amount,
            effective_at=payer.fulfilled_at and terms.period_start,
            refunded_at=payer.reversed_at,
            released_at=payer.released_at,
            created_at=created_at,
        )

    def add_downgrade(self, swap):
        """A bill for nothing moved a period paid ahead to a cheaper plan, with a refund."""
        left = swap.plan_amount
        replaced = [
            fact
            for fact in self.facts
            if fact.period_start == swap.period_start and fact.bill and fact.effective_at
            if fact.created_at <= swap.created_at
            if not fact.released_at or fact.released_at > swap.created_at
        ]
        for place, old in enumerate(replaced):
            old.released_at = swap.created_at
            if place == 0:
                fact = self.add_paid_by(old.bill, "period", swap, swap.allowances, swap.created_at)
            elif left:
                fact = self.add_paid_by(old.bill, "upgrade", swap, {}, swap.created_at, place)
            else:
                continue
            fact.amount = min(old.amount, left)
            left -= fact.amount

    def keep_current_terms(self):
        """An import may have changed the period's end, plan or price, with no bill or grant."""
        subscription = self.subscription
        span = start, end = subscription.current_period_start, subscription.current_period_end
        plan, price = self.plans[subscription.plan_id], subscription.amount
        key, created_at = f"{subscription.id}:terms", subscription.created_at
        if not (standing := self.standing(start)):
            self.add("period", key, span, plan, price, {}, created_at=created_at)
            return
        old_end = max(fact.ends_at for fact in standing if fact.kind != "upgrade")
        for fact in standing:
            if fact.ends_at == old_end:
                fact.ends_at = max(end, fact.starts_at)
        present = self.plan_fact(start)
        if (present.plan, present.price) != (plan, price):
            latest = max(each.created_at for each in standing)
            fact = self.add("upgrade", key, span, plan, price, {}, created_at=latest)
            fact.amount = max(price - present.price, 0)


def record_facts(apps, schema_editor):
    Bill = apps.get_model("billing", "Bill")
    Plan = apps.get_model("billing", "Plan")
    ServiceFact = apps.get_model("billing", "ServiceFact")
    Subscription = apps.get_model("billing", "Subscription")
    Grant = apps.get_model("entitlements", "Grant")
    if not Subscription.objects.exists():
        return
    plans, subscriptions = Plan.objects.in_bulk(), Subscription.objects.iterator()
    while batch := list(islice(subscriptions, BATCH)):
        bills, grants = defaultdict(list), defaultdict(list)
        rows = Bill.objects.filter(subscription__in=batch, kind__in=("period", "upgrade"))
        for bill in rows.filter(closed_at=None).order_by("id"):
            bills[bill.subscription_id].append(bill)
        rows = Grant.objects.filter(account__in={each.customer_id for each in batch})
        for grant in rows.exclude(kind="overage").order_by("id"):
            grants[grant.subscription_id].append(grant)
        ServiceFact.objects.bulk_create(
            fact
            for each in batch
            for fact in Describer(
                ServiceFact, plans, each, bills[each.id], grants[each.id]
            ).describe()
        )
    for statement in (PRICE_OVERAGE, DATE_FREEZES, END_LEFTOVERS, SYNC_ALL):
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("billing", "0008_service_facts"), ("entitlements", "0004_refill_rules")]

    operations = [migrations.RunPython(record_facts)]
