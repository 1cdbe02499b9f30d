from billing.sandbox.gateway import delivery, server, trades
from billing.sandbox.models import LateCall, Message, Trade
from config.core.sweeps import Sweep, earliest

SWEEPS = [
    Sweep(
        "sandbox-late-calls", server.receive_late_calls, earliest(LateCall.objects.all(), "due_at")
    ),
    Sweep("sandbox-payments", trades.complete_due, earliest(Trade.objects.all(), "completes_at")),
    Sweep("sandbox-notifications", delivery.deliver_due, earliest(Message.objects.all(), "due_at")),
]
