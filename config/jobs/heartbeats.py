"""Whether each lane has a worker, for readiness, metrics, the doctor and the console."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from config.core.models import Heartbeat
from config.jobs.sweeps import Lane

SILENCE_LIMIT = timedelta(minutes=2)


@dataclass(frozen=True)
class LaneState:
    lane: Lane
    beat_at: datetime | None = None
    failing: bool = False

    @property
    def alive(self) -> bool:
        return self.beat_at is not None and timezone.now() - self.beat_at < SILENCE_LIMIT


def beat(lane: Lane, *, failing: bool = False) -> None:
    Heartbeat(lane=lane, beat_at=timezone.now(), failing=failing).save()


def lane_states() -> list[LaneState]:
    beats = {row.lane: (row.beat_at, row.failing) for row in Heartbeat.objects.all()}
    return [LaneState(lane, *beats.get(lane, (None, False))) for lane in Lane]
