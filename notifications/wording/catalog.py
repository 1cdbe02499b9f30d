"""The default texts of notices, one TOML file a language, and the rules for some kinds."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from django.conf import settings

# These notices are out of date from the time that the named value gives.
VALID_UNTIL = {
    "renewal_upcoming": "charge_at",
    "payment_failed": "suspend_at",
    "payment_failed_again": "suspend_at",
    "tier_changed": "next_change_at",
    "purchase_needs_approval": "expires_at",
}
# For the customer alone: billing contacts get no copy.
NEVER_COPIED = {"purchase_needs_approval", "agent_paused"}
# The customer is waiting for these, so quiet hours do not hold them.
IGNORES_QUIET_HOURS = {"portal_link"}


@cache
def catalog(locale: str) -> dict[str, Any]:
    known = locale if locale in dict(settings.LANGUAGES) else settings.LANGUAGE_CODE
    return tomllib.loads(files(__package__).joinpath(f"{known}.toml").read_text("utf-8"))


def phrase(key: str, locale: str, /, **parts: object) -> str:
    return str(catalog(locale)["phrases"][key].format(**parts))


def look_up(table: str, key: object, locale: str) -> str:
    words = catalog(locale)[table]
    return str(words.get(str(key), words["other"]))


def failure_reason(failure_class: str, locale: str) -> str:
    """Why a payment failed, in words for the customer. `risk` gives no detail."""
    return look_up("reasons", failure_class, locale)


def failure_advice(failure_class: str, locale: str) -> str:
    return look_up("advice", failure_class, locale)


def tier_effect(tier: str, locale: str) -> str:
    """What still works in this tier."""
    return look_up("effects", tier, locale)
