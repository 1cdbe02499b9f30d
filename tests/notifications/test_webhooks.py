import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from standardwebhooks import Webhook, WebhookVerificationError

from config.core import clock
from notifications.delivery.dispatch import next_delivery
from notifications.events import Event, publish
from notifications.models import Alert, WebhookDelivery
from tests.factories import WebhookEndpointFactory
from tests.notifications.servers import Reply

ENDPOINTS = "/api/v1/webhook_endpoints"


@pytest.fixture(autouse=True)
def allow_loopback(settings):
    settings.ALLOWED_INTERNAL_HOSTS = ["127.0.0.1"]


@pytest.fixture
def backend(api, serve):
    def backend(**fields):
        server = serve()
        endpoint = WebhookEndpointFactory(url=server.url, **{"event_types": ["bill.*"], **fields})
        server.id, server.secret = endpoint.id, endpoint.secret
        return server

    return backend


def emit(count=1, type="bill.paid", customer="ada"):
    events = [
        Event(type=type, customer_id=customer, data={"n": n, "名": "值"}) for n in range(count)
    ]
    publish(events, clock.now())


def in_thread(function, *args):
    def run():
        try:
            return function(*args)
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(run)


def test_a_webhook_verifies_and_equals_the_listed_event(api, serve, work):
    server = serve()
    secret = api.post(ENDPOINTS, {"url": server.url, "event_types": ["bill.*"]}).json()["secret"]
    emit()
    work()
    [request] = server.requests
    event = Webhook(secret).verify(request.body, request.headers)
    assert [event] == api.get("/api/v1/events").json()["data"]
    assert (event["type"], event["data"]) == ("bill.paid", {"n": 0, "名": "值"})
    assert request.headers["webhook-id"] == event["id"]


def test_an_endpoint_gets_only_the_types_it_asked_for(backend, work):
    bills, everything, off = backend(), backend(event_types=[]), backend(enabled=False)
    emit(type="bill.paid")
    emit(type="refund.succeeded")
    work()
    assert len(bills.requests) == 1
    assert len(everything.requests) == 2
    assert len(off.requests) == 0


def test_retries_back_off_alert_give_up_and_can_be_resent(api, backend, work):
    server = backend()
    server.answer = Reply(500)
    emit()
    work()
    waits = []
    while due := next_delivery():
        waits.append(due - clock.now())
        work(later=waits[-1])
    assert [wait.total_seconds() for wait in waits[:3]] == [5, 300, 1800]
    assert sum(waits, timedelta()) > timedelta(days=3)
    assert server.id in Alert.objects.earliest("id").subject
    [failed] = api.get("/api/v1/webhook_deliveries?status=failed").json()["data"]

    server.answer = Reply(204)
    assert api.post(f"{ENDPOINTS}/{server.id}/resend_failed").json() == {"resent": 1}
    work()
    log = api.get(f"/api/v1/webhook_deliveries/{failed['id']}").json()
    assert [attempt["status_code"] for attempt in log["attempts"]] == [500] * 10 + [204]
    assert len({request.headers["webhook-id"] for request in server.requests}) == 1


def test_a_delivered_webhook_can_be_resent(api, backend, work):
    server = backend()
    emit()
    work()
    api.post(f"/api/v1/webhook_deliveries/{WebhookDelivery.objects.get().id}/resend")
    work()
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize(("asked", "seconds"), [("120", 120), ("9" * 400, 86400), ("soon", 5)])
def test_retry_after_is_honoured_within_reason(backend, now, work, asked, seconds):
    backend().answer = Reply(429, headers={"retry-after": asked})
    emit()
    work()
    assert next_delivery() == now + timedelta(seconds=seconds)


def test_gone_disables_the_endpoint_until_it_is_enabled_again(api, backend, work):
    server = backend()
    server.script.append(Reply(410))
    emit()
    work()
    work(later=timedelta(hours=1))
    assert len(server.requests) == 1
    assert api.patch(f"{ENDPOINTS}/{server.id}", {"enabled": True}).json()["enabled"]
    work()
    assert WebhookDelivery.objects.get().status == "sent"


def test_a_redirect_is_not_followed(backend, serve, work):
    elsewhere = serve()
    backend().answer = Reply(307, headers={"location": elsewhere.url})
    emit()
    work()
    assert elsewhere.requests == []
    assert WebhookDelivery.objects.get().detail == "HTTP 307"


@pytest.mark.parametrize("overlap", [3600, 0])
def test_the_old_secret_works_for_the_overlap_only(api, backend, work, overlap):
    server = backend()
    rotated = api.post(f"{ENDPOINTS}/{server.id}/rotate_secret", {"overlap_seconds": overlap})
    emit()
    work()
    [request] = server.requests
    assert Webhook(rotated.json()["secret"]).verify(request.body, request.headers)
    if overlap:
        assert Webhook(server.secret).verify(request.body, request.headers)
    else:
        with pytest.raises(WebhookVerificationError):
            Webhook(server.secret).verify(request.body, request.headers)
    assert "whsec_" not in api.get(ENDPOINTS).text


def test_an_internal_endpoint_is_refused_when_saved_and_when_sent(api, backend, settings, work):
    server = backend()
    settings.ALLOWED_INTERNAL_HOSTS = []
    for reply in (
        api.post(ENDPOINTS, {"url": server.url}),
        api.patch(f"{ENDPOINTS}/{server.id}", {"url": server.url}),
    ):
        assert (reply.status_code, reply.json()["error"]["param"]) == (400, "url")
    emit()
    work()
    assert server.requests == []
    assert "TIDEOVER_ALLOWED_INTERNAL_HOSTS" in Alert.objects.get().body


def test_a_misspelt_event_type_is_refused(api, backend):
    reply = api.patch(f"{ENDPOINTS}/{backend().id}", {"event_types": ["bill paid"]})
    assert reply.json()["error"]["param"] == "event_types"


def test_a_silent_endpoint_is_left_alone_and_its_backlog_loses_no_tries(backend, settings, work):
    settings.DELIVERY_TIMEOUT_SECONDS = 0.3
    server = backend()
    server.answer = "hang"
    emit(30)
    work()
    assert len(server.requests) <= 8
    assert WebhookDelivery.objects.filter(status="pending", attempt_count=0).count() >= 22


@pytest.mark.django_db(transaction=True)
class TestConcurrently:
    def test_new_work_flows_while_an_endpoint_hangs(self, backend, mailbox, ada, notify, work):
        stuck, alive = backend(), backend()
        hanging, heard, mailed = threading.Event(), threading.Semaphore(0), threading.Event()
        stuck.answer = lambda request: hanging.set() or "hang"
        alive.answer = lambda request: heard.release() or Reply()
        mailbox.on_mail = mailed.set
        emit()
        worker = in_thread(work)
        try:
            assert hanging.wait(10)
            emit(20)
            notify()
            assert all(heard.acquire(timeout=10) for _ in range(21))
            assert mailed.wait(10)
            assert not WebhookDelivery.objects.filter(endpoint=stuck.id, attempt_count__gt=0)
        finally:
            stuck.closing.set()
            worker.result()

    def test_workers_side_by_side_send_each_event_once(self, backend, work):
        server = backend()
        emit(450)
        for worker in [in_thread(work) for _ in range(3)]:
            worker.result()
        sequences = [json.loads(request.body)["sequence"] for request in server.requests]
        assert sorted(sequences) == list(range(1, 451))

    def test_an_endpoint_can_be_deleted_while_a_webhook_is_on_its_way(self, api, backend, work):
        server = backend()
        server.answer = lambda _: Reply(
            in_thread(api.delete, f"{ENDPOINTS}/{server.id}").result().status_code
        )
        emit()
        work()
        assert len(server.requests) == 1
        assert not WebhookDelivery.objects.exists()

    def test_a_reader_never_skips_an_event_that_commits_late(self, api):
        def read(after):
            reply = in_thread(api.get, f"/api/v1/events?after_sequence={after}").result()
            return [(event["sequence"], event["type"]) for event in reply.json()["data"]]

        with transaction.atomic():
            emit(type="bill.slow")
            in_thread(emit, 1, "bill.quick").result()
            assert read(0) == [(1, "bill.quick")]
        assert read(1) == [(2, "bill.slow")]


class TestEventList:
    def numbers(self, api, query):
        page = api.get(f"/api/v1/events?{query}").json()
        return [event["sequence"] for event in page["data"]], page["has_more"]

    def test_pages_both_ways_and_filters(self, api):
        emit(3)
        emit(type="refund.succeeded", customer="li")
        assert self.numbers(api, "limit=2") == ([4, 3], True)
        assert self.numbers(api, "after_sequence=0&limit=2") == ([1, 2], True)
        assert self.numbers(api, "after_sequence=2&customer=ada") == ([3], False)
        newest = api.get("/api/v1/events?type=refund.succeeded").json()["data"][0]["id"]
        assert self.numbers(api, f"starting_after={newest}") == ([3, 2, 1], False)

    def test_a_repeated_key_is_one_event(self, api, now):
        publish([Event(type="bill.paid", customer_id="ada", data={}, key="k")] * 2, now)
        assert self.numbers(api, "") == ([1], False)

    @pytest.mark.parametrize("query", ["after_sequence=x", "after_sequence=1&starting_after=evt_1"])
    def test_refuses_a_bad_cursor(self, api, query):
        assert api.get(f"/api/v1/events?{query}").status_code == 400
