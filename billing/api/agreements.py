from rest_framework import serializers

from billing.models import Agreement
from config.api.views import RecordViewSet


class AgreementSerializer(serializers.ModelSerializer[Agreement]):
    channel = serializers.CharField(max_length=30)

    class Meta:
        model = Agreement
        fields = [
            *("id", "customer", "subscription", "status", "channel", "agreement_no", "ceiling"),
            *("next_charge_date", "valid_until", "signed_at", "ended_at", "created_at"),
        ]


class Agreements(RecordViewSet[Agreement]):
    queryset = Agreement.objects.all()
    serializer_class = AgreementSerializer
    filterset_fields = ["customer", "subscription", "status"]
