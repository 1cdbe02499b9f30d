"""Whole renewals on two workers: beside django-silver and a task per bill, and as data grows."""

import subprocess
import time

from billing.reconciliation.invariants import find_breaches
from config.jobs import inline
from config.jobs.queues import Queue
from tests.bench import silver
from tests.bench.harness import Figure
from tests.bench.history import Population
from tests.bench.renewals.run import FAR, Cohort

IDLE_ROUNDS = 300


def idle_round_ms():
    inline.run_due(Queue.MONEY)
    started = time.perf_counter()
    assert not any(inline.run_round(Queue.MONEY) for _ in range(IDLE_ROUNDS))
    return (time.perf_counter() - started) / IDLE_ROUNDS * 1000


def beside_silver(bench, rate):
    try:
        silver.install()
    except (OSError, subprocess.CalledProcessError) as error:
        yield Figure("django-silver", 0, "", f"NOT MEASURED: it could not be set up. {error}")
        return
    peer = silver.invoices_a_second(bench.size(300, 30))
    yield Figure("django-silver 0.11.1 issues", peer, "invoices/s", "one process, no charge")
    yield Figure("  Renewals against it", rate / peer, "×", "goal: 10 or more")


def run(bench):
    population = Population()
    count = bench.size(3_000, 300)
    rates = []
    for size in (count, count * 10):
        population.grow_to(size)
        seconds, megabytes = Cohort(bench, population, count).renew(delay=0)
        rates.append(count / seconds)
        name = f"Renewals among {size:,} other customers"
        yield Figure(name, rates[-1], "bills/s", f"{count:,} bills, gateway at 0 ms")
        yield Figure("  Largest worker's peak memory", megabytes, "MB", "goal: under 250")
        yield Figure("  Due-work query with nothing due", idle_round_ms(), "ms", "goal: level")
    yield Figure("Time per bill, tenfold data", rates[0] / rates[1], "×", "goal: 1.25 or less")
    yield from beside_silver(bench, rates[1])
    rate = count / Cohort(bench, population, count).renew(FAR)[0]
    yield Figure("Renewals, gateway at 200 ms", rate, "bills/s")
    assert find_breaches() == []
    baseline = Cohort(bench, population, bench.size(42, 12)).renew_by_tasks(FAR)
    yield Figure("A task per bill, gateway at 200 ms", baseline, "bills/s", "the same two calls")
    yield Figure("  Renewals against it", rate / baseline, "×", "goal: 25 or more")
