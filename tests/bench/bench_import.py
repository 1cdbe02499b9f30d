"""`tideover import_subscriptions` as the file grows tenfold: first, again, and a month later."""

import json
import tempfile
from datetime import datetime
from pathlib import Path

from billing.models import Plan
from config.core import clock
from tests.bench.commands import run_command
from tests.bench.harness import Figure, settle_database

NOW = datetime.fromisoformat("2027-01-30T12:00:00+08:00")
HEADER = "customer,email,plan,agreement_no,current_period_start,current_period_end,used_tokens\n"
ROUNDS = (("First import", 1, "created"), ("Repeat", 1, "unchanged"), ("Next month", 2, "updated"))


def lines(count, month):
    for n in range(count):
        start, end = (f"2027-{m:02}-{n % 28 + 1:02}" for m in (month, month + 1))
        yield f"u{count}-{n},u{n}@example.com,pro,2027{count:07}{n:08}1,{start},{end},{n % 900}\n"


def run(bench):
    clock.set_test_clock(NOW)
    terms = {"amount": 5000, "currency": "CNY", "interval": "month", "allowances": {"tokens": 1000}}
    Plan.objects.create(code="pro", name="Pro", created_at=NOW, **terms)
    smaller = bench.size(10_000, 500)
    first_seconds = {}
    for count in (smaller, smaller * 10):
        for name, month, action in ROUNDS:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "subscribers.csv")
                path.write_text(HEADER + "".join(lines(count, month)))
                result = run_command("import_subscriptions", path, "--json")
            assert json.loads(result.output)[action] == count
            growth = result.seconds / first_seconds.setdefault(name, result.seconds)
            note = f"{result.megabytes:.0f} MB; {growth:.1f} times the first size's time"
            yield Figure(f"{name}, {count:,} rows", result.seconds, "s", note)
            settle_database()
