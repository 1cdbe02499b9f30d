"""The tasks that turn notices and events into messages, and send them."""

from datetime import datetime

from config.jobs.due import any_of, earliest
from config.jobs.queues import Queue
from config.jobs.registry import batch_task
from notifications import event_log, inbox
from notifications.delivery import dispatch
from notifications.models import Delivery, EventRecord, NoticeRecord, WebhookDelivery

# Each is in the order of its index.
UNSENT = [
    rows.filter(next_attempt_at__isnull=False).order_by(target, "next_attempt_at")
    for rows, target in ((Delivery.objects, "transport"), (WebhookDelivery.objects, "endpoint_id"))
]


@batch_task(Queue.DELIVERY, earliest(NoticeRecord.objects.all(), "due_at"))
def post_notices(now: datetime) -> int:
    """Puts due notices in customers' inboxes, and queues their email and SMS."""
    return inbox.post_notices(now)


@batch_task(Queue.DELIVERY, any_of(EventRecord.objects.filter(sequence=None).order_by("id")))
def number_events(now: datetime) -> int:
    """Gives new events their place in the event log, and queues their webhooks."""
    return event_log.number_events(now)


@batch_task(Queue.DELIVERY, *map(any_of, UNSENT), next_due=dispatch.next_delivery)
def deliver(now: datetime) -> int:
    """Sends due email, SMS and webhooks."""
    return dispatch.deliver(now)
