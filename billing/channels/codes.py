"""What each provider's error codes mean, as shipped. The console can amend their handling."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

UNSIGNED_PREFIX = "UNSIGNED:"


@dataclass(frozen=True)
class ShippedCode:
    code: str
    failure_class: str
    meaning: str
    meaning_zh: str


@cache
def shipped_codes(provider: str) -> Mapping[str, ShippedCode]:
    table = tomllib.loads((Path(__file__).parent / provider / "codes.toml").read_text("utf-8"))
    shipped = []
    for failure_class, groups in table.items():
        for group in groups:
            english, chinese = group["en"], group["zh"]
            for code in group["codes"].split():
                shipped.append(ShippedCode(code, failure_class, english, chinese))
                if group.get("may_be_unsigned"):
                    shipped.append(
                        ShippedCode(
                            UNSIGNED_PREFIX + code,
                            "unknown",
                            f"Unsigned, so it proves nothing: {english}",
                            f"应答未签名，不能作为依据：{chinese}",
                        )
                    )
    return {entry.code: entry for entry in shipped}
