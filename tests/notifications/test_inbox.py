from datetime import timedelta

import pytest
from django.db import transaction

from config.api.keys import create_api_key
from config.core.portal_links import read_token
from notifications.inbox import inbox, post_notices
from notifications.models import Delivery
from notifications.outbox import Notice, NoticeWithdrawn, queue_notices, resend_notice, withdraw
from tests.factories import RecipientFactory, WordingFactory


def test_queueing_is_one_statement_and_ignores_a_repeated_key(now, django_assert_num_queries):
    notices = [Notice(recipient_id="ada", kind="receipt", key=key) for key in "aab"]
    with django_assert_num_queries(1):
        queue_notices(notices, now)
    assert post_notices(now) == 2


def test_a_notice_is_rolled_back_with_its_cause(now, notify):
    with transaction.atomic():
        notify()
        transaction.set_rollback(True)
    assert post_notices(now) == 0


def test_a_batch_costs_the_same_statements_at_any_size(now, django_assert_max_num_queries):
    queue_notices(
        [Notice(recipient_id=f"{n}", kind="receipt", key=f"{n}") for n in range(300)], now
    )
    with django_assert_max_num_queries(6):
        assert post_notices(now) == 300


def test_nothing_is_addressed_until_a_transport_is_set_up(ada, notify, work):
    notify()
    work()
    assert inbox("ada").count() == 1
    assert not Delivery.objects.exists()


def test_an_unknown_kind_does_not_stop_the_batch(ada, notify, work):
    notify("from_a_later_version")
    notify()
    work()
    assert inbox("ada").count() == 2


def test_a_withdrawn_notice_never_arrives(ada, now, notify, work):
    notify("payment_failed", topic="bill:1")
    notify("receipt")
    withdraw(["bill:1", ""], now)
    work()
    assert [notice.kind for notice in inbox("ada")] == ["receipt"]


def test_a_notice_overtaken_by_time_never_arrives(ada, now, notify, work):
    notify("renewal_upcoming", charge_at=now + timedelta(days=5))
    work(later=timedelta(days=6))
    assert not inbox("ada").exists()


def test_a_notice_that_is_no_longer_true_cannot_be_resent(ada, now, notify, work):
    notify("payment_failed", topic="bill:1")
    work()
    withdraw(["bill:1"], now)
    with pytest.raises(NoticeWithdrawn):
        resend_notice(inbox("ada").get().id, now)


def test_the_staffs_wording_is_used_in_its_language_only(ada, notify, work):
    RecipientFactory(id="li")
    WordingFactory(kind="receipt", locale="en", title="Thanks for ${amount}")
    notify()
    notify(to="li")
    work()
    assert inbox("ada").get().title == "Thanks for ¥39.00"
    assert inbox("li").get().title == "「Pro」付款收据"


class TestApi:
    def test_lists_one_customers_notices_newest_first(self, api, ada, now, notify, work):
        notify("payment_failed", topic="bill:1")
        notify("receipt")
        notify("refund", to="li")
        work()
        withdraw(["bill:1"], now)
        rows = api.get("/api/v1/customers/ada/notifications").json()["data"]
        assert [(row["kind"], row["outdated"]) for row in rows] == [
            ("receipt", False),
            ("payment_failed", True),
        ]
        assert rows[0]["created_at"] == now.isoformat()
        assert rows[0]["body"].endswith(f"View receipt: {rows[0]['url']}")
        assert read_token(rows[0]["url"].split("/")[-2]).customer_id == "ada"

    def test_a_read_only_key_gets_no_link(self, api, ada, notify, work):
        notify()
        work()
        api.credentials(HTTP_AUTHORIZATION=f"Bearer {create_api_key('bi', scope='read')}")
        reply = api.get("/api/v1/customers/ada/notifications")
        assert reply.json()["data"][0]["url"] is None
        assert "/portal/" not in reply.text

    def test_an_unknown_customer_is_not_found(self, api):
        assert api.get("/api/v1/customers/nobody/notifications").status_code == 404
