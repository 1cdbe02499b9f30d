from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import Q
from django_fsm import FSMField, FSMModelMixin, transition

from billing.models.base import append_only, never_deleted
from billing.models.bill import Bill
from billing.models.customer import Customer
from billing.models.subscription import Subscription
from config.core.ids import KeyField, id_field


class CaseKind(models.TextChoices):
    UNKNOWN_PAYMENT = "unknown_payment"
    UNMAPPED_CODE = "unmapped_code"
    RISK = "risk"
    INVALID_REQUEST = "invalid_request"
    CHANNEL_PAUSED = "channel_paused"
    BAD_NOTIFICATION = "bad_notification"
    DATE_AHEAD = "date_ahead"
    AGREEMENT_STUCK = "agreement_stuck"
    REFUND_FAILED = "refund_failed"
    REFUND_STUCK = "refund_stuck"
    REFUND_BY_HAND = "refund_by_hand"
    WORK_FAILING = "work_failing"
    PAID_NOT_FULFILLED = "paid_not_fulfilled"
    APPEAL = "appeal"
    COMPLAINT = "complaint"
    # The differences that reconciliation finds. Collection finds some of them first.
    PAID_NOT_RECORDED = "paid_not_recorded"
    RECORDED_NOT_PAID = "recorded_not_paid"
    AMOUNT_MISMATCH = "amount_mismatch"
    DUPLICATE_PAYMENT = "duplicate_payment"
    UNKNOWN_ORDER = "unknown_order"
    REFUND_MISMATCH = "refund_mismatch"
    PAID_NOT_GRANTED = "paid_not_granted"
    GRANTED_NOT_PAID = "granted_not_paid"
    OVERDUE_ATTEMPT = "overdue_attempt"
    USAGE_UNCOVERED = "usage_uncovered"


URGENT = (
    CaseKind.AMOUNT_MISMATCH,
    CaseKind.CHANNEL_PAUSED,
    CaseKind.DATE_AHEAD,
    CaseKind.DUPLICATE_PAYMENT,
    CaseKind.PAID_NOT_GRANTED,
    CaseKind.PAID_NOT_RECORDED,
    CaseKind.RECORDED_NOT_PAID,
    CaseKind.REFUND_BY_HAND,
    CaseKind.REFUND_FAILED,
    CaseKind.WORK_FAILING,
)


class CaseStatus(models.TextChoices):
    OPEN = "open"
    CLOSED = "closed"


class Case(FSMModelMixin, models.Model):
    """Something that needs a person."""

    id = id_field("case")
    kind = models.CharField(max_length=30, choices=CaseKind)
    # What it is about, such as an order number. One kind and subject make one case, ever.
    subject = KeyField()
    status = FSMField(max_length=6, choices=CaseStatus, default=CaseStatus.OPEN, protected=True)
    customer = models.ForeignKey(
        Customer, models.PROTECT, null=True, blank=True, related_name="cases"
    )
    subscription = models.ForeignKey(
        Subscription, models.PROTECT, null=True, blank=True, related_name="cases"
    )
    bill = models.ForeignKey(Bill, models.PROTECT, null=True, blank=True, related_name="cases")
    amount = models.PositiveBigIntegerField(default=0)
    currency = models.CharField(max_length=3, default="CNY")
    # Plain facts, such as `code`, `order_no` or the customer's `message`.
    facts = models.JSONField(default=dict, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(db_index=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.CharField(max_length=200, blank=True)
    resolution = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "kind"], name="one_case_a_cause")]
        indexes = [
            models.Index(fields=["id"], name="case_open", condition=Q(status="open")),
            models.Index(fields=["kind", "id"], name="case_kind"),
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.id

    @property
    def is_urgent(self) -> bool:
        return self.kind in URGENT

    @transition(status, source=CaseStatus.OPEN, target=CaseStatus.CLOSED)
    def close(self, actor: str, resolution: str, now: datetime) -> None:
        self.closed_by, self.resolution, self.closed_at = actor, resolution, now


class CaseNote(models.Model):
    case = models.ForeignKey(Case, models.PROTECT, related_name="notes")
    actor = models.CharField(max_length=200)
    text = models.TextField()
    created_at = models.DateTimeField()

    class Meta:
        triggers = [append_only()]

    def __str__(self) -> str:
        return self.text[:50]
