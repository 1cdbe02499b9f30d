"""What the simulated gateway does by itself as time passes."""

from datetime import datetime

from billing.sandbox.gateway import delivery, server, trades
from billing.sandbox.gateway.managed import cycle, refunds
from billing.sandbox.models import BatchRefund, LateCall, Message, Subscription, Trade
from config.jobs.due import earliest
from config.jobs.queues import Queue
from config.jobs.registry import batch_task


@batch_task(Queue.MONEY, earliest(LateCall.objects.all(), "due_at"))
def gateway_receive_late_calls(now: datetime) -> int:
    """Carries out calls that a fault delayed on their way to the gateway."""
    return server.receive_late_calls(now)


@batch_task(Queue.MONEY, earliest(Trade.objects.all(), "completes_at"))
def gateway_complete_payments(now: datetime) -> int:
    """Completes payments that were in progress."""
    return trades.complete_due(now)


@batch_task(Queue.MONEY, earliest(Subscription.objects.all(), "due_at"))
def gateway_renew_subscriptions(now: datetime) -> int:
    """Renews or ends the subscriptions that the gateway manages."""
    return cycle.advance_due(now)


@batch_task(Queue.MONEY, earliest(BatchRefund.objects.all(), "due_at"))
def gateway_finish_refunds(now: datetime) -> int:
    """Finishes the refunds of managed subscriptions."""
    return refunds.finish_due(now)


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
