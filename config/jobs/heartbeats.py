"""Whether each queue has workers, for readiness, metrics, the doctor and the console."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from config.core.models import Heartbeat
from config.jobs.queues import Queue

SILENCE_LIMIT = timedelta(minutes=2)


@dataclass(frozen=True)
class QueueState:
    queue: Queue
    beat_at: datetime | None = None
    failing: bool = False

    @property
    def alive(self) -> bool:
        return self.beat_at is not None and timezone.now() - self.beat_at < SILENCE_LIMIT


def beat(queue: Queue, *, failing: bool = False) -> None:
    Heartbeat(queue=queue, beat_at=timezone.now(), failing=failing).save()


def queue_states() -> list[QueueState]:
    beats = {row.queue: (row.beat_at, row.failing) for row in Heartbeat.objects.all()}
    return [QueueState(queue, *beats.get(queue, (None, False))) for queue in Queue]
