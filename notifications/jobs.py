from config.core.sweeps import Lane, Sweep, earliest
from notifications.delivery.dispatch import deliver, next_delivery
from notifications.event_log import number_events
from notifications.inbox import post_notices
from notifications.models import NoticeRecord

SWEEPS = [
    Sweep(
        "post_notices", post_notices, earliest(NoticeRecord.objects.all(), "due_at"), Lane.DELIVERY
    ),
    # An event is due the moment it commits, so the test clock has nothing to wait for.
    Sweep("number_events", number_events, lambda: None, Lane.DELIVERY),
    Sweep("deliver", deliver, next_delivery, Lane.DELIVERY),
]
