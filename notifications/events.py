"""Stores events in the transaction of their cause. Tasks number and send them later."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from config.db.bulk import insert_all
from notifications.models import EventRecord


@dataclass(frozen=True, kw_only=True)
class Event:
    type: str
    customer_id: str
    # Ids and facts, never contact details: erasing a customer leaves events alone.
    data: dict[str, Any]
    # If given, a second event with the same key is ignored.
    key: str = ""


def publish(events: Sequence[Event], now: datetime) -> None:
    rows = [EventRecord(**vars(event), created_at=now) for event in events]
    insert_all(rows, skip_conflicts=True)
