"""Notices, mail and webhooks through one worker, to loopback servers that answer at once."""

import os
import threading
import time
from itertools import count

import httpx
from django.test import override_settings

from config.core import clock
from config.db.bulk import insert_all
from config.jobs.inline import run_due
from config.jobs.queues import Queue
from notifications.endpoints import create_endpoint, delete_endpoint
from notifications.events import Event, publish
from notifications.models import Recipient
from notifications.outbox import Notice, queue_notices
from tests.bench.harness import Figure, settle_database
from tests.notifications.servers import Reply, mail_settings, web_server

BATCH = 200
VALUES = {
    "plan": "Pro",
    "amount": 3900,
    "currency": "CNY",
    "period_start": "2027-01-10T14:00:00+08:00",
    "period_end": "2027-02-10T14:00:00+08:00",
    "paid_at": "2027-01-08T09:00:00+08:00",
}
PAID = Event(type="bill.paid", customer_id="ada", data=VALUES)
numbers = count()


def rate(size, work):
    started = time.perf_counter()
    work()
    return size / (time.perf_counter() - started)


def drain_rate(size):
    settle_database()
    return rate(size, lambda: run_due(Queue.DELIVERY))


def queue_receipts(size, email):
    ids = [f"customer-{next(numbers)}" for _ in range(size)]
    insert_all([Recipient(id=id, email=email) for id in ids])
    notices = [Notice(recipient_id=id, kind="receipt", key=id, values=VALUES) for id in ids]

    def queue():
        for start in range(0, size, BATCH):
            queue_notices(notices[start : start + BATCH], clock.now())

    return rate(size, queue)


def throughput(bench, url):
    def received():
        return httpx.get(f"{url}/healthz", trust_env=False).json()

    with override_settings(**mail_settings(received()["mail_port"])):
        size = bench.size(100_000, 5000)
        yield Figure("Notices queued", queue_receipts(size, ""), "/s", f"{BATCH} a transaction")
        yield Figure("Notices posted", drain_rate(size), "/s", "inbox only")
        size = bench.size(5000, 400)
        queue_receipts(size, "ada@example.com")
        yield Figure("Notices posted and mailed", drain_rate(size), "/s", "SMTP without TLS")
        assert received()["mails"] == size

    size = bench.size(15_000, 1000)
    endpoint = create_endpoint(now=clock.now(), url=url)
    publish([PAID] * size, clock.now())
    yield Figure("Webhooks delivered", drain_rate(size), "/s", "one endpoint, signed and logged")
    assert received()["webhooks"] == size
    delete_endpoint(endpoint.id)


def latency(bench):
    arrived = threading.Semaphore(0)

    def longest_wait():
        waits = []
        for _ in range(bench.size(8, 3)):
            # Long enough for the worker to go idle.
            time.sleep(1.1)
            started = time.perf_counter()
            publish([PAID], clock.now())
            assert arrived.acquire(timeout=60)
            waits.append(time.perf_counter() - started)
        return max(waits)

    with web_server() as alive, bench.serve(), web_server() as dead:
        alive.answer, dead.answer = lambda _: arrived.release() or Reply(), "hang"
        create_endpoint(now=clock.now(), url=alive.url)
        yield Figure("Event to webhook", longest_wait(), "s", "longest, from an idle `serve`")
        create_endpoint(now=clock.now(), url=dead.url)
        yield Figure(
            "Event to webhook", longest_wait(), "s", "longest, while another endpoint hangs"
        )
        assert dead.requests


def run(bench):
    os.environ["TIDEOVER_ALLOWED_INTERNAL_HOSTS"] = "127.0.0.1"
    with override_settings(ALLOWED_INTERNAL_HOSTS=["127.0.0.1"]):
        with bench.server("-m", "tests.bench.receivers", "{port}") as url:
            yield from throughput(bench, url)
        yield from latency(bench)
