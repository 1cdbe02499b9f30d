"""The gate over HTTP, beside a conventional Django quota check and beside its own bare SQL."""

import json
import os
import re
import subprocess
import sys
import tempfile

import psycopg
from django.conf import settings

from config.api.keys import key_digest
from config.db.postgres import find_binaries
from entitlements.invariants import find_breaches
from tests.bench.gate_load import CONNECTIONS, QUOTA, GateLoad
from tests.bench.harness import Figure, create_database, database_url, settle_database

PGBENCH_SCRIPT = """\\set n random(1, {accounts})
SELECT gate_reserve('{digest}', now(), '{zone}', gate_new_id('rsv'), gate_new_id('key'),
    'c' || :n, 'chat', 100, 600, false, '')::text;
"""


def measure_baseline(bench, load):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "tests.bench.baseline.settings",
        "BASELINE_DATABASE": json.dumps(create_database("baseline")),
    }
    migrate = [sys.executable, "-m", "django", "migrate", "--run-syncdb", "-v0"]
    subprocess.run(migrate, env=env, check=True)
    with psycopg.connect(database_url(), dbname="baseline", autocommit=True) as baseline:
        baseline.execute("INSERT INTO baseline_key (digest) VALUES (%s)", [key_digest(load.key)])
        baseline.execute(
            """INSERT INTO baseline_balance (customer, quota, used, held)
            SELECT 'c' || n, %s, 0, 0 FROM generate_series(1, %s::integer) n""",
            [QUOTA, load.accounts],
        )
        baseline.execute("VACUUM ANALYZE baseline_key, baseline_balance")
    # The number of workers that gunicorn recommends.
    options = [f"--workers={2 * os.cpu_count() + 1}", "--preload", "--log-level=error"]
    application = "django.core.wsgi:get_wsgi_application()"
    with bench.server(
        "-m", "gunicorn", application, "-b127.0.0.1:{port}", *options, env=env
    ) as url:
        return load.reserve(url)


def measure_sql(load):
    with tempfile.NamedTemporaryFile("w") as script:
        values = {"digest": key_digest(load.key), "zone": settings.TIME_ZONE}
        script.write(PGBENCH_SCRIPT.format(accounts=load.accounts, **values))
        script.flush()
        options = ["-n", "-Mprepared", f"-c{CONNECTIONS}", f"-T{load.seconds}", "-f", script.name]
        command = [find_binaries() / "pgbench", *options, database_url()]
        output = subprocess.check_output(command, text=True)
    return float(re.search(r"tps = ([\d.]+)", output)[1])


def rate_of(name, load):
    return Figure(name, load.rate, "req/s", f"p99 {load.p99_ms:.0f} ms")


def run(bench):
    load = GateLoad(bench)
    load.grow_to(bench.size(10_000, 2_000))
    load.add_holds(load.accounts)
    settle_database()
    yield Figure(
        "Accounts", load.accounts, "", f"{CONNECTIONS} connections, {load.seconds} s a run"
    )
    baseline = measure_baseline(bench, load)
    yield rate_of("Reserve, conventional baseline", baseline)
    with bench.serve("--no-workers") as url:
        reserve = load.reserve(url)
        yield rate_of("Reserve", reserve)
        yield Figure(
            "  rate against the baseline", reserve.rate / baseline.rate, "×", "goal: 5 or more"
        )
        p99_ratio = reserve.p99_ms / baseline.p99_ms
        yield Figure("  p99 against the baseline", p99_ratio, "×", "goal: 0.25 or less")
        yield Figure("Reserve, pgbench on the same SQL", measure_sql(load), "req/s")
        yield rate_of("Settle", load.settle(url))
        yield rate_of("Reserve, one hot account", load.reserve(url, accounts=1))
        for events, connections in ((100, CONNECTIONS), (1000, 4)):
            intake = load.take_usage(url, events, connections)
            rate = intake.rate * events
            note = f"p99 {intake.p99_ms:.0f} ms, {connections} connections"
            yield Figure(f"Batch intake, {events} events a request", rate, "events/s", note)
            yield Figure(
                "  rate against the baseline", rate / baseline.rate, "×", "goal: 75 or more"
            )
    assert find_breaches() == {}
