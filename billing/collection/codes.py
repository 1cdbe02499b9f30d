"""The code table: what each of a channel's error codes means for collection."""

from typing import Any

from billing.channels.codes import shipped_codes
from billing.channels.registry import CHANNEL_NAMES, channel_rules
from billing.models import ErrorCode, FailureClass
from config.db.bulk import insert_all


def look_up(channel: str, code: str) -> ErrorCode:
    provider = channel_rules(channel).provider
    unmapped = ErrorCode(provider=provider, code=code, failure_class=FailureClass.UNMAPPED)
    return ErrorCode.objects.filter(provider=provider, code=code).first() or unmapped


def install_shipped_codes(**_: Any) -> None:
    rows = [
        ErrorCode(provider=provider, **vars(shipped))
        for provider in {channel_rules(name).provider for name in CHANNEL_NAMES}
        for shipped in shipped_codes(provider).values()
    ]
    insert_all(rows, skip_conflicts=True)
