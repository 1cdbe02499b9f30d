from config.jobs.glances import any_of, earliest
from config.jobs.queues import Queue
from config.jobs.sweeps import Sweep
from notifications.delivery.dispatch import deliver, next_delivery
from notifications.event_log import number_events
from notifications.inbox import post_notices
from notifications.models import Delivery, EventRecord, NoticeRecord, WebhookDelivery

UNPOSTED = earliest(NoticeRecord.objects.all(), "due_at")
UNNUMBERED = any_of(EventRecord.objects.filter(sequence=None).order_by("id"))
UNDELIVERED = tuple(
    any_of(rows.filter(next_attempt_at__isnull=False).order_by(target, "next_attempt_at"))
    for rows, target in ((Delivery.objects, "transport"), (WebhookDelivery.objects, "endpoint_id"))
)

SWEEPS = [
    Sweep("post_notices", post_notices, UNPOSTED, Queue.DELIVERY),
    Sweep("number_events", number_events, UNNUMBERED, Queue.DELIVERY),
    Sweep("deliver", deliver, next_delivery, Queue.DELIVERY, UNDELIVERED),
]
