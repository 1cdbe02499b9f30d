"""One live-mode host on a private PostgreSQL, from first start to shutdown."""

import json
import os
import signal
import stat
from pathlib import Path
from types import SimpleNamespace

import httpx
import psycopg
import pytest
from django.core.management import get_commands, load_command_class

from config.db.postgres import PrivateCluster
from tests.hosts import Host, descendants, eventually, worker_pids

NEW_WORK = """
    INSERT INTO entitlements_crossing (account_id, meter, quota, remaining, created_at)
    VALUES ('c1', 'tokens', 9, 0, now());
    INSERT INTO billing_bulkjob
        (id, kind, bill_ids, total, done, skipped, reason, actor, created_at, next_action_at)
    VALUES (gen_random_uuid(), 'query', '{}', 0, 0, 0, '', '', now(), now());
    UPDATE notifications_eventrecord SET sequence = NULL
"""
UNDONE_WORK = """
    SELECT 'money' FROM entitlements_crossing
    UNION SELECT 'delivery' FROM notifications_eventrecord WHERE sequence IS NULL
    UNION SELECT 'background' FROM billing_bulkjob WHERE next_action_at IS NOT NULL
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("closed")
    host = Host(folder / "数据 home", TIDEOVER_WEB_PROCESSES="1")
    # It races `serve` to create the secret key, the cluster and the tables.
    rival = host.start("create_api_key", "first")
    with host.serving("serve") as (process, client):
        key, errors = rival.communicate()
        assert rival.returncode == 0, errors
        client.headers["Authorization"] = f"Bearer {key.splitlines()[-1]}"
        client.post("/api/v1/customers", json={"id": "c1"}).raise_for_status()
        yield SimpleNamespace(host=host, process=process, client=client, folder=folder)


def sql(site, statement):
    socket_folder = str((site.host.home / "postgres.run").readlink())
    with psycopg.connect(host=socket_folder, user="tideover", dbname="tideover") as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def assert_workers_do_new_work(site):
    """Gives each queue a task, which must be done within the promised five seconds."""
    sql(site, NEW_WORK)
    eventually(lambda: not sql(site, UNDONE_WORK), 5)


def test_every_queue_reports_in(site):
    eventually(lambda: all(site.client.get("/readyz").json()["workers"].values()))
    assert 'tideover_lane_failing{lane="background"} 0.0' in site.client.get("/metrics").text


def test_secrets_and_folders_stay_closed(site):
    home = site.host.home
    for path in (site.folder, home, home / "secret_key", home / "postgres", home / "postgres.run"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert sql(site, "SHOW listen_addresses") == [("",)]


def test_a_live_database_refuses_sandbox_mode(site):
    result = site.host.run("run_due", TIDEOVER_MODE="sandbox")
    assert result.returncode == os.EX_CONFIG
    assert result.stderr.startswith("TIDEOVER_MODE: This database was set up in live mode")


def test_live_mode_has_no_sandbox_route(site):
    assert site.client.post("/api/v1/test/clock", json={}).status_code == 404
    assert site.client.get("/sandbox/").status_code == 404


def test_a_taken_port_is_refused(site):
    result = site.host.run("serve", "--port", site.client.base_url.port)
    assert result.returncode == 1
    assert "Choose another --port" in result.stderr


def test_a_chunked_body_is_read(site):
    body = json.dumps({"code": "chat", "meter": "tokens", "cost_class": "low"}).encode()
    reply = site.client.post("/api/v1/resources", content=iter([body[:9], body[9:]]))
    assert reply.status_code == 201


def test_the_scheduler_runs_housekeeping(site):
    sql(site, "INSERT INTO core_storedreply VALUES ('old', '', 200, '', '2020-01-01')")
    sql(site, "UPDATE django_q_schedule SET next_run = now()")
    eventually(lambda: not sql(site, "SELECT 1 FROM core_storedreply WHERE key = 'old'"), 60)
    eventually(lambda: not sql(site, "SELECT 1 FROM django_q_ormq WHERE key = 'background'"))
    assert sql(site, "SELECT func FROM django_q_task") == []


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads Linux's process table")
def test_killed_workers_are_replaced(site):
    assert_workers_do_new_work(site)
    workers = worker_pids(site.process.pid)
    assert len(workers) == 4
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    assert_workers_do_new_work(site)


@pytest.mark.parametrize("depth", [2, 3], ids=["parent", "sentinel"])
def test_a_cluster_that_crashes_is_replaced(site, depth):
    web_server = descendants(site.process.pid, 1)[0]
    for pid in set(descendants(site.process.pid, depth)) - set(descendants(web_server, depth - 1)):
        os.kill(pid, signal.SIGKILL)
    assert_workers_do_new_work(site)


def test_web_and_workers_outlive_a_database_crash(site):
    assert site.client.get("/readyz").status_code == 200
    cluster = PrivateCluster(site.host.home)
    cluster.run("pg_ctl", "stop", "--mode=immediate")
    assert site.client.get("/readyz").json()["error"]["code"] == "unavailable"
    assert site.client.get("/healthz").status_code == 200
    cluster.run("pg_ctl", "restart", "--log={data}/server.log")
    assert {site.client.get("/readyz").status_code for _ in range(20)} == {200}
    assert_workers_do_new_work(site)


def test_the_log_is_json_and_holds_no_key(site):
    start_up, _, log = site.host.log.read_text().partition("Workers started\n")
    assert "ALIPAY_" in start_up
    assert site.client.headers["Authorization"].split()[1] not in log
    assert {json.loads(line)["level"] for line in log.split("\n")[:-1]}


def test_sigterm_stops_everything(site):
    site.process.terminate()
    assert site.process.wait(60) == 0
    assert not (site.host.home / "postgres" / "postmaster.pid").exists()
    with pytest.raises(httpx.TransportError):
        site.client.get("/healthz")


def test_an_unreadable_key_is_named_at_the_start(settings, tmp_path, capsys):
    settings.ALIPAY_SIMULATED = False
    settings.ALIPAY_APP_ID, settings.ALIPAY_SELLER_ID = "2021000000000001", "2088000000000001"
    settings.ALIPAY_APP_PRIVATE_KEY_FILE = str(tmp_path / "missing.pem")
    load_command_class(get_commands()["serve"], "serve").check_keys()
    assert "ALIPAY_APP_PRIVATE_KEY_FILE" in capsys.readouterr().err
