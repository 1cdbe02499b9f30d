"""Input fields that refuse what DRF would guess at."""

from datetime import datetime
from typing import Any

from rest_framework import serializers

MAX_INT64 = 2**63 - 1


class WholeNumberField(serializers.IntegerField):
    """Accepts only a JSON integer: `50.0` or `"50"` may well be yuan where fen were meant."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"min_value": 0, "max_value": MAX_INT64, **kwargs})

    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            self.fail("invalid")
        return data


class AwareDateTimeField(serializers.DateTimeField):
    """An ISO 8601 time that states its offset."""

    def enforce_timezone(self, value: datetime) -> datetime:
        if value.tzinfo is None:
            raise serializers.ValidationError("Give a UTC offset, such as +08:00 or Z.")
        if not 1970 < value.year < 3000:
            raise serializers.ValidationError("Give a year between 1971 and 2999.")
        return super().enforce_timezone(value)
