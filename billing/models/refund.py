from datetime import datetime

from django.db import models
from django.db.models import Q
from django_fsm import FSMField, transition

from billing.models.attempt import Attempt
from billing.models.base import Record, frozen, index_when_filled, index_when_set, never_deleted
from billing.models.bill import Bill
from config.core.ids import KeyField, id_field


class RefundStatus(models.TextChoices):
    REQUESTED = "requested"
    PROCESSING = "processing"
    UNKNOWN = "unknown"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class RefundCause(models.TextChoices):
    REQUESTED = "requested"
    SURPLUS = "surplus"
    CANCELLATION = "cancellation"
    PLAN_CHANGE = "plan_change"
    # Made at the channel, such as in its own console.
    CHANNEL = "channel"


S = RefundStatus
UNFINISHED = (S.REQUESTED, S.PROCESSING, S.UNKNOWN)


class Refund(Record):
    EVENTS = {
        S.REQUESTED: "refund.requested",
        S.SUCCEEDED: "refund.succeeded",
        S.FAILED: "refund.failed",
    }
    EVENT_FIELDS = ("id", "bill_id", "status", "amount", "currency", "cause")

    id = id_field("ref")
    refund_no = KeyField(unique=True)
    bill = models.ForeignKey(Bill, models.PROTECT, related_name="refunds")
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="refunds")
    status = FSMField(choices=S, default=S.REQUESTED, protected=True)
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    cause = models.CharField(max_length=15, choices=RefundCause, default=RefundCause.REQUESTED)
    reason = models.TextField(blank=True)
    actor = models.CharField(max_length=200)
    # The channel's own number for a refund that we did not make.
    channel_refund_no = KeyField(blank=True)

    sends = models.PositiveIntegerField(default=0)
    # The next call sends it; otherwise it asks what became of it.
    send_next = models.BooleanField(default=True)
    error_code = models.CharField(max_length=255, blank=True)
    next_action_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField()
    refunded_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(amount__gt=0), name="refund_is_positive"),
            models.CheckConstraint(
                condition=~Q(status__in=UNFINISHED) | Q(next_action_at__isnull=False),
                name="unfinished_refund_has_a_next_step",
            ),
            models.UniqueConstraint(
                fields=["attempt"],
                condition=Q(cause=RefundCause.SURPLUS) & ~Q(status=S.FAILED),
                name="surplus_is_refunded_once",
            ),
        ]
        indexes = [
            index_when_set("next_action_at", "refund_due"),
            index_when_set("refunded_at", "refund_refunded_at"),
            index_when_filled("channel_refund_no", "refund_channel_no"),
        ]
        triggers = [never_deleted(), frozen("refund_no", "bill", "attempt", "amount", "currency")]

    def __str__(self) -> str:
        return self.refund_no

    def owners(self) -> dict[str, str]:
        return self.bill.owners()

    @transition(status, source=S.REQUESTED, target=S.PROCESSING)
    def start(self) -> None: ...

    @transition(status, source=S.PROCESSING, target=S.UNKNOWN)
    def lose_track(self) -> None: ...

    @transition(status, source=UNFINISHED, target=S.SUCCEEDED)
    def succeed(self, now: datetime) -> None:
        self.refunded_at = now
        self.next_action_at = None

    @transition(status, source=(S.PROCESSING, S.UNKNOWN), target=S.FAILED)
    def fail(self) -> None:
        self.next_action_at = None
