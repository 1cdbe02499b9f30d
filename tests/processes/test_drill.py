"""Real hosts are killed, cut off and frozen during a renewal run. Run by `make drill-processes`."""

import time
from datetime import datetime, timedelta

import pytest

from billing.sandbox.drill.fixtures import START
from tests.hosts import eventually
from tests.processes.fleet import GateLoad, running_fleet

SUBSCRIBERS = 600
ISSUING = datetime.fromisoformat("2027-02-03T07:00:00+08:00")
CHARGING = datetime.fromisoformat("2027-02-08T11:00:00+08:00")
FIXTURES = "from billing.sandbox.drill import fixtures; fixtures"
ATTEMPTS = "SELECT count(*) FROM billing_attempt"


@pytest.fixture
def fleet(tmp_path):
    with running_fleet(tmp_path) as sites:
        yield sites


def test_nothing_acknowledged_is_lost_and_everything_resumes(fleet):
    gateway, first, second = fleet

    def set_clocks(now):
        for site in (gateway, first):
            site.control("clock", now=now.isoformat(), run=False, ticking=True)

    def await_more_charges():
        before = first.number(ATTEMPTS)
        eventually(lambda: first.number(ATTEMPTS) > before)
        # Into the batch's calls.
        time.sleep(0.5)

    set_clocks(START)
    gateway.control("behaviour", enforces_window=False, notifies=False)
    gateway.python(f"{FIXTURES}.sign_agreements({SUBSCRIBERS})")
    first.python(f"{FIXTURES}.create_fixtures({SUBSCRIBERS})")
    set_clocks(ISSUING)
    eventually(lambda: first.number("SELECT count(*) FROM billing_bill") == SUBSCRIBERS, 300)

    customers = [id for (id,) in first.sql("SELECT id FROM billing_customer")]
    set_clocks(CHARGING)
    loads = [GateLoad(site, customers) for site in (first, second)]
    for load in loads:
        load.start()
    await_more_charges()
    killed = first.kill_workers() + second.kill_workers()
    await_more_charges()
    with first.database_down():
        time.sleep(3)
    await_more_charges()
    assert first.number(ATTEMPTS) < SUBSCRIBERS
    with gateway.frozen():
        time.sleep(10)

    granted = "SELECT count(*) FROM billing_bill WHERE fulfilled_at IS NOT NULL"
    began, acknowledged = time.monotonic(), [len(load.settled) for load in loads]
    eventually(lambda: first.number(granted) == SUBSCRIBERS, timedelta(minutes=10).seconds)
    recovery = time.monotonic() - began
    for load, before in zip(loads, acknowledged, strict=True):
        load.is_wanted = False
        load.join(60)
        assert len(load.settled) > before
        assert load.statuses.keys() <= {200, 201, 503}

    taken = gateway.sql("SELECT order_no, customer FROM sandbox_trade WHERE paid_at IS NOT NULL")
    assert sorted(customer for _, customer in taken) == sorted(customers)
    recorded = first.sql("SELECT order_no FROM billing_attempt WHERE status = 'succeeded'")
    assert sorted(recorded) == sorted((order_no,) for order_no, _ in taken)
    settled = sorted((id, 7) for load in loads for id in load.settled)
    assert (
        sorted(first.sql("SELECT reservation_id, covered FROM entitlements_usageentry")) == settled
    )
    assert first.number("SELECT sum(used) FROM entitlements_grant") == 7 * len(settled)
    assert first.host.run("verify").returncode == 0

    in_doubt = first.number(
        "SELECT count(DISTINCT record_id) FROM billing_channelmessage"
        " WHERE method = 'alipay.trade.query' AND record_id LIKE 'att%'"
    )
    assert in_doubt
    print(
        f"\n{SUBSCRIBERS} renewals, {killed} workers killed, {in_doubt} charges left in doubt, "
        f"{len(settled)} gate calls settled, {sum(load.statuses[503] for load in loads)} answered "
        f"503, all granted {recovery:.0f} s after the last fault"
    )
