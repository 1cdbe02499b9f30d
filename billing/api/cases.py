import django_filters
from rest_framework import serializers

from billing.models import Case, CaseKind, CaseStatus
from config.api.views import RecordViewSet


class CaseSerializer(serializers.ModelSerializer[Case]):
    class Meta:
        model = Case
        fields = [
            *("id", "kind", "status", "subject", "customer", "subscription", "bill", "amount"),
            *("currency", "facts", "resolution", "closed_at", "created_at"),
        ]


class CaseFilter(django_filters.FilterSet):
    status = django_filters.ChoiceFilter(choices=CaseStatus.choices)
    kind = django_filters.ChoiceFilter(choices=CaseKind.choices)
    customer = django_filters.CharFilter("customer_id")
    bill = django_filters.CharFilter("bill_id")


class Cases(RecordViewSet[Case]):
    queryset = Case.objects.all()
    serializer_class = CaseSerializer
    filterset_class = CaseFilter
