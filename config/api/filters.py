"""The filters of the API's lists."""

from django.db import models
from django_filters import CharFilter
from django_filters import rest_framework as filters


class FilterSet(filters.FilterSet):
    """Takes a related record's id as plain text, so that an unknown id gives an empty list."""

    class Meta:
        filter_overrides = {
            relation: {"filter_class": CharFilter}
            for relation in (models.ForeignKey, models.OneToOneField)
        }


class FilterBackend(filters.DjangoFilterBackend):
    filterset_base = FilterSet
