"""Whether each queue has workers, for readiness, metrics, the doctor and the console."""

from django.utils import timezone

from config.core.models import Heartbeat
from config.jobs.due import LONG_AGO
from config.jobs.queues import Queue


def beat(queue: Queue, *, failing: bool = False) -> None:
    Heartbeat(queue=queue, beat_at=timezone.now(), failing=failing).save()


def queue_states() -> list[Heartbeat]:
    """The last heartbeat of every queue. One that has had none is dated 1970."""
    beats = Heartbeat.objects.in_bulk()
    return [beats.get(queue) or Heartbeat(queue=queue, beat_at=LONG_AGO) for queue in Queue]
