import secrets
from argparse import ArgumentParser, ArgumentTypeError
from collections import Counter
from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from billing.sandbox.drill.findings import RULES
from billing.sandbox.drill.plain_loop import run_plain_loop
from billing.sandbox.drill.scratch import scratch_copy, scratch_database
from billing.sandbox.drill.simulation import Simulation, Verdict

FINDINGS_SHOWN = 5
HEADLINES = ("bills", "calls", "faulty calls", "crashes", "surpluses refunded", "CPU seconds")


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return read


class Command(BaseCommand):
    help = "Runs billing through months of faults on a scratch database. Exits with 1 if it fails."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--seed", type=whole_number(0, 10**12), help="the first seed (default: a random one)")
        add("--seeds", type=whole_number(1, 1000), default=1, help="how many consecutive seeds")
        add("--bills", type=whole_number(1, 10**6), default=300, help="about how many, in all")
        add("--plain-loop", action="store_true", help="run a plain retry loop instead of Tideover")

    def handle(self, *args: Any, **options: Any) -> None:
        first = secrets.randbelow(10**6) if options["seed"] is None else options["seed"]
        bills = ceil(options["bills"] / options["seeds"])
        tally: Counter[str] = Counter()
        broken: Counter[str] = Counter()
        with scratch_database():
            for seed in range(first, first + options["seeds"]):
                with scratch_copy():
                    if options["plain_loop"]:
                        figures = run_plain_loop(seed, bills)
                        self._say(f"Seed {seed}: {_in_a_line(figures)}")
                    else:
                        verdict = Simulation(seed, bills).run()
                        self._report(verdict, bills)
                        figures = Counter(verdict.tally)
                        broken += verdict.broken
                tally.update(figures)
        self._tabulate(dict(sorted(tally.items())))
        if not options["plain_loop"]:
            self._tabulate({meaning: broken[rule] for rule, meaning in RULES.items()})
            if broken:
                raise CommandError("A promise was broken.")
            self._say("\nAll promises held.")

    def _report(self, verdict: Verdict, bills: int) -> None:
        outcome = "BROKEN" if verdict.findings else "held"
        figures = {name: verdict.tally.get(name, 0) for name in HEADLINES}
        self._say(f"Seed {verdict.seed} {outcome} ({verdict.digest}): {_in_a_line(figures)}")
        for finding in verdict.findings[:FINDINGS_SHOWN]:
            self._say(f"\n{RULES[finding.rule].capitalize()}: {finding.bill} {finding.detail}")
            for line in verdict.timelines.get(finding.bill, []):
                self._say(f"  {line}")
        if verdict.findings:
            self._say(f"\nFindings: {_in_a_line(verdict.broken)}\nGateway: {verdict.switches}")
            self._say(f"Replay: tideover drill --seed {verdict.seed} --bills {bills}\n")

    def _tabulate(self, figures: Mapping[str, int]) -> None:
        self._say("\n" + "\n".join(f"{number:>10,}  {name}" for name, number in figures.items()))

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _in_a_line(figures: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in sorted(figures.items()))
