"""Input fields that billing's calls share."""

from typing import Any

from django.core.validators import RegexValidator, URLValidator
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from billing.channels.protocol import Client
from billing.models import Bill, Customer, Plan
from config.api.fields import WholeNumberField
from config.core.errors import DomainError
from config.core.money import MAX_AMOUNT


class AmountField(WholeNumberField):
    """Minor units, such as fen."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_value=MAX_AMOUNT, **kwargs)


class CodeField(serializers.CharField):
    """A name that can stand in a path."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"max_length": 255, "trim_whitespace": False, **kwargs})
        message = _("Use no slash or control character, and no space at either end.")
        pattern = r"^(?!\s|\.{1,2}\Z)[^/\x00-\x1f\x7f]*(?<!\s)\Z"
        self.validators.append(RegexValidator(pattern, message))


class Device(serializers.Serializer[None]):
    client = serializers.ChoiceField(list(map(str, Client)), default="web")
    return_url = serializers.CharField(
        max_length=256, default="", validators=[URLValidator(["http", "https"])]
    )


class LinkToSign(serializers.Serializer[object]):
    url = serializers.CharField()
    scan = serializers.BooleanField()
    sdk_order = serializers.CharField()


class CurrencyField(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=3, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data).upper()


class DaysField(WholeNumberField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=1, max_value=3650, required=False, **kwargs)


def customer_named(id: str) -> Customer:
    if customer := Customer.objects.filter(id=id).first():
        return customer
    raise DomainError("No such customer.", field="customer")


def bill_named(id: str) -> Bill:
    if bill := Bill.objects.filter(id=id).first():
        return bill
    raise DomainError("No such bill.", field="bill")


def plan_named(name: str) -> Plan:
    if plan := Plan.objects.filter(Q(code=name) | Q(id=name)).first():
        return plan
    raise DomainError("No such plan.", field="plan")
