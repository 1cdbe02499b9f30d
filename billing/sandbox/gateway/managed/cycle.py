"""What the gateway does by itself: renew, wait out the grace days, and end."""

from datetime import datetime, timedelta

from django.db import transaction

from billing.sandbox.gateway import trades, wire
from billing.sandbox.gateway.faults import MANAGED_CHARGE, Occasion, take_fault
from billing.sandbox.gateway.managed import catalog, telling
from billing.sandbox.gateway.world import World, read_world
from billing.sandbox.models import Action, FaultKind, Order, Subscription, SubscriptionStatus

RETRY_AFTER = timedelta(hours=12)


def period_of(subscription: Subscription) -> tuple[datetime, datetime]:
    assert subscription.period_start is not None
    assert subscription.period_end is not None
    return subscription.period_start, subscription.period_end


def schedule(subscription: Subscription, world: World) -> None:
    """Saves it with the time of its next charge, or of its end."""
    charges_early = (
        subscription.status == SubscriptionStatus.ACTIVE and not subscription.cancel_at_period_end
    )
    lead = timedelta(hours=world.behaviour.managed_lead_hours if charges_early else 0)
    subscription.due_at = max(period_of(subscription)[1] - lead, world.now)
    subscription.save()


def begin_period(subscription: Subscription, start: datetime) -> None:
    subscription.status, subscription.grace_end = SubscriptionStatus.ACTIVE, None
    subscription.period_start = start.replace(microsecond=0)
    subscription.period_end = subscription.period_start + catalog.cycle_of(subscription.price)


def pay(order: Order, world: World) -> None:
    subscription = order.subscription
    order.open_until = None
    if order.amount:
        order.trade = trades.draft(
            world, f"SUB{order.order_no}", order.amount, subscription.title, subscription.customer
        )
        order.trade.reference = subscription.pk
        trades.take_money(order.trade, world)
    order.save()


def next_order(subscription: Subscription) -> Order:
    """The unsaved order for the coming period."""
    price, end = subscription.pending_price or subscription.price, period_of(subscription)[1]
    return Order(
        order_no=wire.serial(end, 24, subscription.pk, end.timestamp()),
        subscription=subscription,
        action=Action.CYCLE,
        price=price,
        amount=catalog.amount_of(price),
    )


def renew(subscription: Subscription, world: World) -> Order:
    order = next_order(subscription)
    pay(order, world)
    was_trial = subscription.status == SubscriptionStatus.TRIALING
    restarts = subscription.grace_end and world.behaviour.grace_restarts_period
    subscription.price, subscription.pending_price = order.price, None
    withdraw_orders(subscription)
    begin_period(subscription, world.now if restarts else period_of(subscription)[1])
    schedule(subscription, world)
    telling.announce(subscription, world, "active" if was_trial else "period_extend", order)
    return order


def withdraw_orders(subscription: Subscription) -> None:
    """Links were priced for a state that has passed."""
    subscription.orders.update(open_until=None)


def end(subscription: Subscription, world: World, **extra: str) -> None:
    subscription.status, subscription.canceled_at = SubscriptionStatus.CANCELED, world.now
    subscription.due_at = subscription.pending_price = None
    subscription.save()
    withdraw_orders(subscription)
    telling.announce(subscription, world, "cancel", None, **extra)


def stop_renewing(subscription: Subscription, world: World) -> None:
    if subscription.status == SubscriptionStatus.PAST_DUE:
        end(subscription, world)
    elif not subscription.cancel_at_period_end:
        subscription.cancel_at_period_end = True
        schedule(subscription, world)
        telling.announce(subscription, world, "cancel_at_period_end")


def _after_refusal(subscription: Subscription, world: World) -> None:
    deadline = period_of(subscription)[1]
    if world.now >= deadline:
        deadline = subscription.grace_end or deadline + timedelta(days=subscription.grace_days)
        if world.now >= deadline:
            return end(subscription, world)
        if subscription.status != SubscriptionStatus.PAST_DUE:
            subscription.status, subscription.grace_end = SubscriptionStatus.PAST_DUE, deadline
            withdraw_orders(subscription)
            telling.announce(subscription, world, "past_due")
    subscription.due_at = min(world.now + RETRY_AFTER, deadline)
    return subscription.save()


def _is_declined(subscription: Subscription, world: World) -> bool:
    """No request or reply is involved, so no other kind of fault can touch this charge."""
    fault = take_fault(Occasion(MANAGED_CHARGE, False, "", world, lambda: subscription.customer))
    return fault is not None and fault.kind == FaultKind.DECLINE


def advance_due(now: datetime) -> int:
    with transaction.atomic():
        due = Subscription.objects.filter(due_at__lte=now).order_by("due_at", "id")
        subscription = due.select_for_update(skip_locked=True).first()
        if subscription is None:
            return 0
        world = read_world(now)
        if subscription.status == SubscriptionStatus.INCOMPLETE:
            subscription.status, subscription.due_at = SubscriptionStatus.INCOMPLETE_EXPIRED, None
            subscription.save()
        elif subscription.cancel_at_period_end:
            end(subscription, world)
        elif _is_declined(subscription, world):
            _after_refusal(subscription, world)
        else:
            renew(subscription, world)
    return 1
