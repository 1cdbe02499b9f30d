from dataclasses import fields
from typing import Any

from rest_framework import serializers

from billing.sandbox.gateway.environment import Behaviour
from billing.sandbox.models import Fault, FaultKind, Trade
from config.api.fields import AwareDateTimeField, WholeNumberField

YEAR_SECONDS = 366 * 86400


class TestClockSerializer(serializers.Serializer[Any]):
    now = AwareDateTimeField()
    run = serializers.BooleanField(default=True, write_only=True)
    ticking = serializers.BooleanField(default=False)


class NewFaultSerializer(serializers.Serializer[Any]):
    customer = serializers.CharField(max_length=255, help_text="`*` for everyone.")
    kind = serializers.ChoiceField(FaultKind.values)
    code = serializers.RegexField(r"^[A-Za-z0-9_.-]+\Z", max_length=100, required=False)
    method = serializers.CharField(max_length=100, required=False)
    times = WholeNumberField(min_value=1, max_value=10**6, allow_null=True, required=False)
    delay_seconds = WholeNumberField(max_value=YEAR_SECONDS, required=False)


class FaultSerializer(serializers.ModelSerializer[Fault]):
    kind = serializers.CharField()

    class Meta:
        model = Fault
        fields = ("id", "customer", "kind", "code", "method", "times", "delay_seconds")


class BehaviourSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        def field_for(default: object) -> serializers.Field[Any, Any, Any, Any]:
            if isinstance(default, bool):
                return serializers.BooleanField(required=False)
            if isinstance(default, int):
                return WholeNumberField(max_value=10**6, required=False)
            return serializers.ChoiceField(["utf-8", "gbk"], required=False)

        return {switch.name: field_for(switch.default) for switch in fields(Behaviour)}


class LinkSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(max_length=10_000)
    action = serializers.ChoiceField(
        ["confirm", "pay_only", "sign_only", "open"], default="confirm"
    )


class AgreementEndSerializer(serializers.Serializer[Any]):
    agreement_no = serializers.CharField(max_length=255)
    how = serializers.ChoiceField(["unsign", "expire"], default="unsign")


class ConsoleRefundSerializer(serializers.Serializer[Any]):
    order_no = serializers.CharField(max_length=255)
    amount = WholeNumberField(min_value=1, required=False)


class ChallengeSerializer(serializers.Serializer[Any]):
    payment_needed = serializers.CharField(max_length=10_000, write_only=True)
    payment_proof = serializers.CharField(read_only=True)


class MoneyFilterSerializer(serializers.Serializer[Any]):
    customer = serializers.CharField(required=False)
    order_no = serializers.CharField(required=False)


class GatewayTradeSerializer(serializers.ModelSerializer[Trade]):
    class Meta:
        model = Trade
        fields = ("order_no", "trade_no", "customer", "amount", "refunded", "paid_at")


class MoneySerializer(serializers.Serializer[Any]):
    payments = serializers.IntegerField()
    paid = serializers.IntegerField()
    refunded = serializers.IntegerField()
    net = serializers.IntegerField()
    double_charges = serializers.IntegerField()
    unreturned_double_charges = serializers.IntegerField()
    latest = GatewayTradeSerializer(many=True, help_text="Up to 100 payments, newest first.")
