import django_filters
from rest_framework import serializers

from billing.models import Agreement, AgreementStatus
from config.api.views import RecordViewSet


class AgreementSerializer(serializers.ModelSerializer[Agreement]):
    channel = serializers.CharField(max_length=30)

    class Meta:
        model = Agreement
        fields = [
            *("id", "customer", "subscription", "status", "channel", "agreement_no", "ceiling"),
            *("next_charge_date", "valid_until", "signed_at", "ended_at", "created_at"),
        ]


class AgreementFilter(django_filters.FilterSet):
    customer = django_filters.CharFilter("customer_id")
    subscription = django_filters.CharFilter("subscription_id")
    status = django_filters.ChoiceFilter(choices=AgreementStatus.choices)


class Agreements(RecordViewSet[Agreement]):
    queryset = Agreement.objects.all()
    serializer_class = AgreementSerializer
    filterset_class = AgreementFilter
