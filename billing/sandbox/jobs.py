from billing.sandbox.gateway import delivery, server, trades
from billing.sandbox.gateway.managed import cycle, refunds
from billing.sandbox.models import BatchRefund, LateCall, Message, Subscription, Trade
from config.jobs.sweeps import Sweep, earliest

SWEEPS = [
    Sweep(
        "sandbox-late-calls", server.receive_late_calls, earliest(LateCall.objects.all(), "due_at")
    ),
    Sweep("sandbox-payments", trades.complete_due, earliest(Trade.objects.all(), "completes_at")),
    Sweep("sandbox-renewals", cycle.advance_due, earliest(Subscription.objects.all(), "due_at")),
    Sweep("sandbox-refunds", refunds.finish_due, earliest(BatchRefund.objects.all(), "due_at")),
    Sweep("sandbox-notifications", delivery.deliver_due, earliest(Message.objects.all(), "due_at")),
]
