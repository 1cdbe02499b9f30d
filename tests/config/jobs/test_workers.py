"""Real django-q2 clusters, working on the test's database."""

import os
import signal
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django_q.models import Failure

from config.core import clock
from config.core.models import Heartbeat, LastRun, Outage
from config.db.locks import advisory_lock
from entitlements.models import Crossing
from notifications.models import Alert, EventRecord, Recipient
from tests.hosts import Host, descendants, eventually, is_running
from tests.notifications.servers import mail_server

pytestmark = pytest.mark.django_db(transaction=True)

PROMISED_SECONDS = 5


@pytest.fixture
def start_workers(shop, settings, tmp_path):
    """Starts `tideover qcluster` for the queues given, or for all, and waits for its workers."""
    url = urlsplit(os.environ["DATABASE_URL"])._replace(path=connection.settings_dict["NAME"])
    host = Host(tmp_path / "host", DATABASE_URL=url.geturl(), TIDEOVER_MODE="sandbox")
    host.env["TIDEOVER_HOME"] = str(settings.TIDEOVER_HOME)
    with ExitStack() as running, host.log.open("w") as log:

        def start(queue=None, **variables):
            variables |= {"Q_CLUSTER_NAME": queue} if queue else {}
            process = host.start("qcluster", "--skip-checks", output=log, **variables)
            running.callback(process.wait, 90)
            running.callback(process.terminate)
            eventually(lambda: Heartbeat.objects.count() == (1 if queue else 3))
            return process

        yield start
    print(host.log.read_text())


@pytest.fixture
def on_publishing(shop):
    """Runs SQL wherever `publish_balance_events` deletes a row, to make that task slow or fail."""

    def install(body):
        sql(
            f"CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;"
            "CREATE TRIGGER meddle BEFORE DELETE ON entitlements_crossing"
            " FOR EACH ROW EXECUTE FUNCTION meddle()"
        )

    yield install
    sql("DROP FUNCTION IF EXISTS meddle CASCADE")


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def count_sessions(wait_event):
    activity = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    return sql(f"{activity} AND wait_event = '{wait_event}'")[0][0]


def run_out_of_tokens():
    now = clock.now()
    Crossing.objects.create(account_id="c1", meter="tokens", quota=9, remaining=0, created_at=now)


def assert_charges_on_time(shop):
    shop.jump("02-08 12:00")
    eventually(shop.attempts, PROMISED_SECONDS)
    eventually(lambda: shop.bill().fulfilled_at, 30)
    assert shop.net() == 5000


def test_a_renewal_goes_through_while_the_mail_server_hangs(shop, start_workers):
    shop.adopt()
    Recipient.objects.update(email="c1@example.com")
    is_sending, may_answer = threading.Event(), threading.Event()
    with mail_server() as mailbox:
        mailbox.on_mail = lambda: (is_sending.set(), may_answer.wait())
        try:
            start_workers(
                EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}",
                TIDEOVER_DELIVERY_TIMEOUT_SECONDS="120",
            )
            shop.jump("02-03 07:00")
            eventually(shop.bills, PROMISED_SECONDS)
            assert is_sending.wait(30)
            assert_charges_on_time(shop)
            assert len(mailbox.mails) == 1
        finally:
            may_answer.set()
        eventually(lambda: len(mailbox.mails) == 2, 30)


def test_workers_that_start_after_an_outage_move_deadlines_before_acting(shop, start_workers):
    shop.adopt(agreement=False)
    order = shop.post("credits", customer="c1", amount=500)["id"]
    shop.jump("03-18 12:00")
    start_workers("money")
    eventually(lambda: len(shop.bills()) == 2 and Alert.objects.exists(), 30)
    assert shop.tier() == "grace"
    assert shop.get(f"bills/{order}")["status"] != "closed"
    assert [alert.code for alert in Alert.objects.all()] == ["outage"]


def test_idle_workers_are_no_outage(shop, start_workers):
    start_workers("money")
    for moment in ("01-10 14:50", "01-10 15:40"):
        shop.jump(moment)
        eventually(lambda: LastRun.objects.get().at == clock.now(), 30)
    assert not Outage.objects.exists()


def test_a_failing_task_is_saved_masked_and_backs_off(shop, start_workers, on_publishing):
    shop.adopt()
    shop.until("02-04 00:00")
    on_publishing("RAISE 'ada@example.com sent tk_live_0123456789'")
    start_workers("money")
    run_out_of_tokens()
    failure = eventually(Failure.objects.first, PROMISED_SECONDS)
    assert failure.func == "entitlements.tasks.publish_balance_events"
    assert failure.cluster == "money"
    assert "a***@example.com sent tk_live_***" in failure.result
    assert "0123456789" not in failure.result
    eventually(lambda: Heartbeat.objects.get().failing, PROMISED_SECONDS)

    assert_charges_on_time(shop)
    time.sleep(5)
    assert Failure.objects.count() <= 8
    sql("DROP FUNCTION meddle CASCADE")
    eventually(lambda: not Crossing.objects.exists(), 70)


def test_an_endless_backlog_starves_no_other_task(shop, start_workers, on_publishing):
    shop.adopt()
    shop.until("02-04 00:00")
    on_publishing("PERFORM pg_sleep(0.2); RETURN NULL")
    start_workers("money", TIDEOVER_MONEY_WORKERS="1")
    run_out_of_tokens()
    eventually(lambda: EventRecord.objects.filter(type="balance.exhausted").count() > 10, 30)
    assert_charges_on_time(shop)


def test_both_workers_take_up_one_kind_of_work(shop, start_workers):
    shop.adopt()
    start_workers("money")
    with advisory_lock(clock.LOCK):
        run_out_of_tokens()
        eventually(lambda: count_sessions("advisory") == 2, PROMISED_SECONDS)
    eventually(lambda: not Crossing.objects.exists(), PROMISED_SECONDS)
    assert EventRecord.objects.filter(type="balance.exhausted").count() == 1


def test_work_resumes_when_its_worker_is_killed(shop, start_workers, on_publishing):
    shop.adopt()
    on_publishing("PERFORM pg_sleep(0.5); RETURN OLD")
    process = start_workers("money", TIDEOVER_MONEY_WORKERS="1")
    run_out_of_tokens()
    eventually(lambda: count_sessions("PgSleep"), PROMISED_SECONDS)
    # qcluster > the cluster's parent > sentinel > workers, in the order they were started.
    os.kill(descendants(process.pid, 3)[0], signal.SIGKILL)
    eventually(lambda: not Crossing.objects.exists(), PROMISED_SECONDS)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_finish_the_batch_in_hand_and_exit(shop, start_workers, on_publishing, stop):
    shop.adopt()
    on_publishing("PERFORM pg_sleep(2); RETURN NULL")
    process = start_workers("money", TIDEOVER_MONEY_WORKERS="1")
    run_out_of_tokens()
    eventually(lambda: count_sessions("PgSleep"), PROMISED_SECONDS)
    cluster = [pid for depth in (1, 2, 3) for pid in descendants(process.pid, depth)]
    process.send_signal(stop)
    assert process.wait(10) == (0 if stop == signal.SIGTERM else -stop)
    eventually(lambda: not any(map(is_running, cluster)), 10)
    assert EventRecord.objects.filter(type="balance.exhausted").count() == 1
