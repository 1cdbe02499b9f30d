"""The gate's p99 at half load, alone and while renewals are charged at the default channel rate."""

import time

from django.conf import settings

from config.core import clock
from tests.bench.gate_load import GateLoad
from tests.bench.harness import Figure
from tests.bench.history import USUAL_ENDS, Population
from tests.bench.renewals.run import CHARGE_TIME, FAR, Cohort, wait_until


def run(bench):
    population = Population()
    population.add_cohort(bench.size(4_000, 500), USUAL_ENDS[0].replace(day=28))
    cohort = Cohort(bench, population, bench.size(1_000, 300))
    with cohort.workers(delay=0):
        cohort.seconds_to_issue()
    clock.set_test_clock(CHARGE_TIME)
    load, paid = GateLoad(bench), cohort.bills.filter(status="success")
    load.accounts = population.size
    with bench.serve("--no-workers") as url:
        half = load.reserve(url).rate / 2
        alone = load.reserve_at(url, half)
        with cohort.workers(FAR, settings.ALIPAY_MAX_CALLS_PER_SECOND):
            wait_until(paid.exists)
            before, started = paid.count(), time.perf_counter()
            busy = load.reserve_at(url, half)
            charged = (paid.count() - before) / (time.perf_counter() - started)
    yield Figure("Reserve's p99 at half load", alone.p99_ms, "ms", f"{alone.rate:,.0f} req/s")
    note = f"{busy.rate:,.0f} req/s, {charged:.0f} charges/s"
    yield Figure("  during a renewal run", busy.p99_ms, "ms", note)
    yield Figure("  Ratio", busy.p99_ms / alone.p99_ms, "×", "goal: 2 or less")
