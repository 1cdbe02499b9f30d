"""The API, notification intake and the commands, on 1,000 and on 100,000 customers."""

import httpx

from config.api.keys import create_api_key
from tests.bench.api.caller import Caller
from tests.bench.api.reads import REPEATS, read_everything
from tests.bench.api.writes import STEPS
from tests.bench.commands import run_command
from tests.bench.harness import Figure, settle_database
from tests.bench.history import Population


def time_endpoints(bench, prefix):
    """Also returns the endpoints that were not called."""
    headers = {"Authorization": f"Bearer {create_api_key(prefix)}"}
    with (
        bench.serve("--no-workers") as url,
        httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client,
    ):
        api, schema = Caller(client), client.get("/api/schema?format=json").json()
        for repeat in range(REPEATS):
            for step in STEPS:
                step(api, f"{prefix}_{repeat}")
        read_everything(api, schema)
    offered = {
        f"{method.upper()} {path.removeprefix('/api/v1/')}"
        for path, operations in schema["paths"].items()
        for method in operations
        if "/test/" not in path
    }
    return api.slowest_variants(), sorted(offered - api.samples.keys())


def time_commands():
    verify = run_command("verify")
    assert b"All promises hold" in verify.output, verify.output
    run_command("run_due")
    return {"tideover verify": verify, "tideover run_due, idle": run_command("run_due")}


def run(bench):
    population, sizes = Population(), (bench.size(1_000, 100), bench.size(100_000, 2_000))
    results = []
    for size in sizes:
        population.grow_to(size)
        settle_database()
        endpoints, untimed = time_endpoints(bench, f"new{size}")
        results.append((endpoints, time_commands()))
    (small, small_commands), (large, large_commands) = results
    yield Figure("Customers", sizes[1], "", f"notes give the time with {sizes[0]:,}")
    for name, finished in large_commands.items():
        yield Figure(name, finished.seconds, "s", f"{small_commands[name].seconds:.2f} s")
    for name, (ms, query) in sorted(large.items(), key=lambda pair: pair[1], reverse=True):
        before = f"{small[name][0]:.1f} ms" if name in small else "no such record"
        yield Figure(name, ms, "ms", f"{before}; {query}".removesuffix("; "))
    yield Figure("Endpoints not timed", len(untimed), "", ", ".join(untimed))
