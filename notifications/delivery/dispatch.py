"""Runs all couriers side by side, so that a slow target keeps only its own rows waiting.

One worker at a time serves a target, under a lock that ends with its connection. If that worker
dies, its unrecorded batch is sent again: delivery is at least once.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from config.core import clock
from config.db.locks import advisory_lock
from config.jobs import shutdown
from notifications.delivery.courier import Courier, Outcome, Parcel
from notifications.delivery.mail import MailCourier
from notifications.delivery.sms import SmsCourier
from notifications.delivery.webhooks import WebhookCourier
from notifications.event_log import number_events
from notifications.inbox import post_notices
from notifications.models import DeliveryStatus, Stall, WebhookEndpoint

logger = logging.getLogger(__name__)

# A batch starts no send after this long, which bounds what a crash can repeat.
BATCH_SECONDS = 2
POLL_SECONDS = 0.25
# Well inside the time after which a queue with no heartbeat counts as dead.
RUN_SECONDS = 60
STALL = timedelta(minutes=1)


class Trip:
    """One batch on its way to one target."""

    def __init__(self, courier: Courier[Any, Any], parcels: Sequence[Parcel[Any, Any]]) -> None:
        self.courier = courier
        self.parcels = parcels
        self.queue = deque(parcels)
        self.stalled = False
        self.last_start = time.monotonic() + BATCH_SECONDS
        threads = ThreadPoolExecutor(courier.connections)
        self.senders = [threads.submit(self._send_all) for _ in parcels[: courier.connections]]
        threads.shutdown(wait=False)

    def _send_all(self) -> None:
        with self.courier.connect() as send:
            while not self.stalled and time.monotonic() < self.last_start:
                try:
                    parcel = self.queue.popleft()
                except IndexError:
                    return
                self._send(parcel, send)

    def _send(self, parcel: Parcel[Any, Any], send: Callable[[Any], Outcome]) -> None:
        started = time.monotonic()
        try:
            parcel.outcome = send(parcel.message)
        except Exception as error:
            logger.exception("Delivery %s failed", parcel.row.pk)
            parcel.outcome = Outcome(DeliveryStatus.PENDING, type(error).__name__, unconfirmed=True)
        parcel.seconds = time.monotonic() - started
        slow = parcel.seconds > settings.DELIVERY_TIMEOUT_SECONDS / 2
        if slow and parcel.outcome.status == DeliveryStatus.PENDING:
            self.stalled = True

    @transaction.atomic
    def record(self, now: datetime) -> int:
        self.courier.record(self.parcels, now)
        if self.stalled:
            Stall(target=self.courier.target, resume_at=timezone.now() + STALL).save()
        return sum(parcel.outcome is not None for parcel in self.parcels)


class Dispatcher:
    def __init__(self) -> None:
        self.trips: dict[str, tuple[Trip, ExitStack]] = {}
        self.done = 0

    def start_trips(self, now: datetime) -> None:
        for courier in couriers():
            due = courier.waiting().filter(next_attempt_at__lte=now)
            if courier.target in self.trips or not due.exists():
                continue
            with ExitStack() as lock:
                if lock.enter_context(advisory_lock(f"deliver:{courier.target}", wait=False)):
                    parcels, set_aside = courier.pack(due[: courier.batch_size], now)
                    self.done += set_aside
                    if parcels:
                        self.trips[courier.target] = Trip(courier, parcels), lock.pop_all()

    def end_trips(self) -> None:
        """Waits a moment, and records the trips that are over."""
        senders = [sender for trip, _ in self.trips.values() for sender in trip.senders]
        deadline = time.monotonic() + POLL_SECONDS
        while not (over := self._over()) and (left := deadline - time.monotonic()) > 0:
            senders = list(wait(senders, left, FIRST_COMPLETED).not_done)
        for target in over:
            trip, lock = self.trips.pop(target)
            with lock:
                self.done += trip.record(clock.now())
            for sender in trip.senders:
                sender.result()

    def _over(self) -> list[str]:
        return [
            target
            for target, (trip, _) in self.trips.items()
            if all(sender.done() for sender in trip.senders)
        ]


def couriers() -> list[Courier[Any, Any]]:
    """One for each target that is set up and has not just kept us waiting."""
    every: list[Courier[Any, Any]] = [
        *([MailCourier()] if settings.EMAIL_ENABLED else []),
        *([SmsCourier()] if settings.ALIYUN_SMS_ACCESS_KEY_ID else []),
        *map(WebhookCourier, WebhookEndpoint.objects.filter(enabled=True)),
    ]
    stalls = Stall.objects.filter(resume_at__gt=timezone.now())
    stalled = set(stalls.values_list("target", flat=True)) if every else set()
    return [courier for courier in every if courier.target not in stalled]


def next_delivery() -> datetime | None:
    firsts = (c.waiting().values_list("next_attempt_at", flat=True).first() for c in couriers())
    return min(filter(None, firsts), default=None)


def deliver(now: datetime) -> int:
    """Sends a batch to each target. While any is slow, new work for the others goes on."""
    dispatcher = Dispatcher()
    last_start = time.monotonic() + RUN_SECONDS
    try:
        dispatcher.start_trips(now)
        while dispatcher.trips and time.monotonic() < last_start and not shutdown.is_requested():
            dispatcher.end_trips()
            if dispatcher.trips:
                now = clock.now()
                dispatcher.done += post_notices(now) + number_events(now)
                dispatcher.start_trips(now)
    finally:
        with ExitStack() as locks:
            for _, lock in dispatcher.trips.values():
                locks.push(lock)
            while dispatcher.trips:
                dispatcher.end_trips()
    return dispatcher.done
