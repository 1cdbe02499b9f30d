from typing import Any

from django.db.models import Model

from billing.admin.page import Page
from billing.admin.roles import Staff
from billing.admin.story import Story, bill_story
from billing.admin.timeline import Timeline, customer_timeline


class OfABill(Page):
    """A record whose bill, if it has one yet, tells its story and offers its acts."""

    def story(self, row: Any, staff: Staff) -> Story | None:
        return bill_story(row.bill) if row.bill else None

    def timeline(self, row: Any, staff: Staff, page: int) -> Timeline:
        if row.bill:
            return customer_timeline(row.bill.customer_id, staff, page, bill_id=row.bill_id)
        return super().timeline(row, staff, page)

    def neighbours(self, row: Any) -> list[Model | None]:
        return [row.bill]
