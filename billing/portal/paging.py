from typing import Any

from django.db.models import QuerySet

from billing.portal.requests import PortalRequest

PAGE = 25


def page_of(portal: PortalRequest, newest_first: QuerySet[Any]) -> dict[str, Any]:
    """One page of rows, and the id from which the next, older page starts."""
    if before := portal.request.GET.get("before"):
        newest_first = newest_first.filter(id__lt=before)
    rows = list(newest_first[: PAGE + 1])
    return {"rows": rows[:PAGE], "older": rows[PAGE - 1].id if len(rows) > PAGE else None}
