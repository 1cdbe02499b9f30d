from collections.abc import Iterator
from typing import ClassVar

from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act
from billing.admin.page import page_of
from billing.admin.roles import SUPPORT, Staff
from billing.models import Bill, BillStatus, BulkJob, BulkKind
from config.core.errors import DomainError

MOST_BILLS = 5000


class BulkAct(Act):
    """Acts on the bills that the list's filters select."""

    kind: ClassVar[str]
    suitable: ClassVar[Q]

    def prepare(self) -> None:
        listed = page_of(Bill).filter_form(self.query).matching(self.now)
        bills = Bill.objects.filter(listed, self.suitable).order_by("-id")
        self.bill_ids = list(bills.values_list("id", flat=True)[: MOST_BILLS + 1])
        count = f"{MOST_BILLS}+" if len(self.bill_ids) > MOST_BILLS else len(self.bill_ids)
        self.note = gettext("Bills in the list that this applies to: %(count)s.") % {"count": count}

    def particulars(self) -> Iterator[str]:
        yield self.note

    def run(self) -> None:
        if not 0 < len(self.bill_ids) <= MOST_BILLS:
            advice = gettext("Set the list's filters so that 1 to %(most)d bills apply.")
            raise DomainError(advice % {"most": MOST_BILLS})
        self.row = BulkJob.objects.create(
            kind=self.kind,
            bill_ids=self.bill_ids,
            total=len(self.bill_ids),
            reason=self.cleaned_data["reason"],
            actor=self.staff.actor,
            created_at=self.now,
            next_action_at=self.now,
        )


class BulkQuery(BulkAct):
    title = _("Ask the channel about these")
    explanation = _("Starts a job that asks about each listed bill that has an order.")
    kind = BulkKind.QUERY
    suitable = Q(attempt_count__gt=0)


class BulkRetry(BulkAct):
    title = _("Retry these")
    explanation = _(
        "Starts a job that retries each listed bill whose charge failed. Those that can only be "
        "paid by link are skipped."
    )
    roles = SUPPORT
    kind = BulkKind.RETRY
    suitable = Q(status__in=[BillStatus.RETRY_WAIT, BillStatus.ACTION_REQUIRED])


class StopJob(Act):
    title = _("Stop the job")
    explanation = _("Leaves the remaining bills alone.")

    @classmethod
    def is_offered(cls, row: BulkJob, staff: Staff) -> bool:
        return row.next_action_at is not None

    def run(self) -> None:
        BulkJob.objects.filter(id=self.row.id).update(next_action_at=None)
