"""The result of one seed."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

RULES = {
    "double": "double charges caused by us",
    "unrecorded": "payments or refunds unrecorded",
    "unfounded": "payments recorded that never happened",
    "grant": "paid bills not granted exactly once",
    "surplus": "surpluses not refunded exactly once",
    "resend": "charges resent without a query",
    "stuck": "stuck",
    "verify": "breaches found by verify",
    "errors": "unexpected errors",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    detail: str
    # Its number.
    bill: str = ""


@dataclass(frozen=True)
class Verdict:
    seed: int
    switches: dict[str, Any]
    tally: dict[str, int]
    # Of the gateway's record of money. A replay arrives at the same.
    digest: str
    findings: list[Finding]
    timelines: dict[str, list[str]]

    @property
    def broken(self) -> Counter[str]:
        return Counter(finding.rule for finding in self.findings)
