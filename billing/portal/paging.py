from typing import Any

from django.db.models import QuerySet

from billing.portal.visit import Visit

PAGE = 25


def page_of(visit: Visit, newest_first: QuerySet[Any]) -> dict[str, Any]:
    if before := visit.request.GET.get("before"):
        newest_first = newest_first.filter(id__lt=before)
    rows = list(newest_first[: PAGE + 1])
    return {"rows": rows[:PAGE], "older": rows[PAGE - 1].id if len(rows) > PAGE else None}
