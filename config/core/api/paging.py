from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.errors import DomainError


class PageQuery(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, max_value=100, default=20)
    starting_after = serializers.CharField(required=False, max_length=255)


class NewestFirst(BasePagination):
    """Pages by primary key, or by the view's `age_field` where ids are the caller's own."""

    def paginate_queryset(
        self, queryset: QuerySet[Any, Any], request: Request, view: Any = None
    ) -> list[Any]:
        query = PageQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        limit = query.validated_data["limit"]
        age = getattr(view, "age_field", "pk")
        if after := query.validated_data.get("starting_after"):
            last = queryset.model._default_manager.filter(pk=after).values_list(age).first()
            if last is None:
                raise DomainError("starting_after: No such record.", param="starting_after")
            queryset = queryset.filter(**{f"{age}__lt": last[0]})
        rows = list(queryset.order_by(f"-{age}")[: limit + 1])
        self.has_more = len(rows) > limit
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"data": data, "has_more": self.has_more})
