"""What the simulated gateway does by itself as time passes."""

from collections.abc import Callable
from datetime import datetime

from django.db import transaction

from billing.sandbox.gateway import delivery, server, trades
from billing.sandbox.gateway.environment import Environment, Row, read_environment
from billing.sandbox.gateway.managed import cycle, refunds
from billing.sandbox.models import BatchRefund, LateCall, Message, Subscription, Trade
from config.jobs.due import earliest
from config.jobs.queues import Queue
from config.jobs.registry import batch_task


@transaction.atomic
def _work_on_next(model: type[Row], work: Callable[[Row, Environment], None], now: datetime) -> int:
    """Locks the row that fell due first and works on it. Returns how many it took: 1 or 0."""
    due = model._default_manager.filter(due_at__lte=now).order_by("due_at", "id")
    if row := due.select_for_update(skip_locked=True).first():
        work(row, read_environment(now))
    return 1 if row else 0


@batch_task(Queue.MONEY, earliest(LateCall.objects.all(), "due_at"))
def gateway_receive_late_calls(now: datetime) -> int:
    """Carries out calls that a fault delayed on their way to the gateway."""
    return _work_on_next(LateCall, server.receive_late_call, now)


@batch_task(Queue.MONEY, earliest(Trade.objects.all(), "completes_at"))
def gateway_complete_payments(now: datetime) -> int:
    """Completes payments that were in progress."""
    return trades.complete_due(now)


@batch_task(Queue.MONEY, earliest(Subscription.objects.all(), "due_at"))
def gateway_renew_subscriptions(now: datetime) -> int:
    """Renews or ends the subscriptions that the gateway manages."""
    return _work_on_next(Subscription, cycle.advance, now)


@batch_task(Queue.MONEY, earliest(BatchRefund.objects.all(), "due_at"))
def gateway_finish_refunds(now: datetime) -> int:
    """Finishes the refunds of managed subscriptions."""
    return _work_on_next(BatchRefund, refunds.finish, now)


@batch_task(Queue.MONEY, earliest(Message.objects.all(), "due_at"))
def gateway_notify(now: datetime) -> int:
    """Sends the gateway's notifications to Tideover."""
    return delivery.deliver_due(now)


GATEWAY_TASKS = (
    gateway_receive_late_calls,
    gateway_complete_payments,
    gateway_renew_subscriptions,
    gateway_finish_refunds,
    gateway_notify,
)
