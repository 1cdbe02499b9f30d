"""Work that staff hand to a colleague, or to the workers."""

from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django_fsm import FSMField, FSMModelMixin, transition

from billing.models.base import index_when_set, never_deleted
from billing.models.bill import Bill
from billing.models.customer import Customer
from billing.models.subscription import Subscription
from config.core.ids import id_field


class ApprovalKind(models.TextChoices):
    REFUND = "refund"
    REFUND_AND_CANCEL = "refund_and_cancel"
    # Cancelling refunds a paid period that has not begun.
    CANCEL = "cancel"
    CANCEL_NOW = "cancel_now"


class ApprovalStatus(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"


class RefundApproval(FSMModelMixin, models.Model):
    """A refund above the limit. Nothing happens until a second person agrees."""

    id = id_field("apr")
    kind = models.CharField(max_length=20, choices=ApprovalKind)
    status = FSMField(
        max_length=10, choices=ApprovalStatus, default=ApprovalStatus.PENDING, protected=True
    )
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+")
    subscription = models.ForeignKey(
        Subscription, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    bill = models.ForeignKey(Bill, models.PROTECT, null=True, blank=True, related_name="+")
    # All that it would refund.
    amount = models.PositiveBigIntegerField()
    reason = models.TextField()
    asked_by = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=~Q(status=ApprovalStatus.APPROVED) | ~Q(decided_by=F("asked_by")),
                name="approved_by_a_second_person",
            )
        ]
        indexes = [
            models.Index(fields=["id"], name="approval_pending", condition=Q(status="pending"))
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.id

    @transition(status, source=ApprovalStatus.PENDING, target=ApprovalStatus.APPROVED)
    def approve(self, actor: str, now: datetime) -> None:
        self.decided_by, self.decided_at = actor, now

    @transition(status, source=ApprovalStatus.PENDING, target=ApprovalStatus.REJECTED)
    def reject(self, actor: str, now: datetime) -> None:
        self.decided_by, self.decided_at = actor, now


class BulkKind(models.TextChoices):
    QUERY = "query"
    RETRY = "retry"


class BulkJob(models.Model):
    """A staff action on many bills, which a worker carries out in order."""

    id = id_field("job")
    kind = models.CharField(max_length=5, choices=BulkKind)
    bill_ids = ArrayField(models.TextField())
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    # Their state did not allow it, or it failed.
    skipped = models.PositiveIntegerField(default=0)
    reason = models.TextField()
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    next_action_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [index_when_set("next_action_at", "bulk_job_due")]

    def __str__(self) -> str:
        return self.id

    @property
    def position(self) -> int:
        return self.done + self.skipped
