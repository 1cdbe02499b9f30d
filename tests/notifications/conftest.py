from contextlib import ExitStack
from itertools import count

import pytest

from config.core import clock
from config.jobs.inline import run_due
from config.jobs.queues import Queue
from notifications.outbox import Notice, queue_notices
from tests.factories import RecipientFactory
from tests.notifications.servers import web_server


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda: servers.enter_context(web_server())


@pytest.fixture
def ada(now):
    return RecipientFactory(
        id="ada", name="Ada", email="ada@example.com", phone="+86 139-0000-1111", locale="en"
    )


@pytest.fixture
def notify(now):
    keys = count()

    def notify(kind="receipt", to="ada", topic="", **values):
        values = {"plan": "Pro", "amount": 3900, "currency": "CNY", **values}
        notice = Notice(recipient_id=to, kind=kind, key=str(next(keys)), topic=topic, values=values)
        queue_notices([notice], clock.now())

    return notify


@pytest.fixture
def work(now):
    """Does the due delivery work, after moving the clock on if asked."""

    def work(later=None):
        if later:
            clock.set_test_clock(clock.now() + later)
        return run_due(Queue.DELIVERY)

    return work
