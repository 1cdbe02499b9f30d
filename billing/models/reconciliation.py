from django.db import models

from billing.models.attempt import Attempt
from billing.models.base import index_when_set, never_deleted
from billing.models.case import CaseKind
from config.core.ids import KeyField, id_field


class RunSource(models.TextChoices):
    DOWNLOAD = "download"
    FILE = "file"
    # The channel has no statement, because nothing happened.
    EMPTY = "empty"


class ReconciliationRun(models.Model):
    """One comparison of a day's statement with our records. Totals are the statement's, in fen."""

    id = id_field("run")
    day = models.DateField(db_index=True)
    source = models.CharField(max_length=10, choices=RunSource)
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    payment_count = models.PositiveIntegerField(default=0)
    gross = models.PositiveBigIntegerField(default=0)
    refund_count = models.PositiveIntegerField(default=0)
    refunds = models.PositiveBigIntegerField(default=0)
    fees = models.BigIntegerField(default=0)
    # Other products' rows on the same account. No total includes them.
    foreign_count = models.PositiveIntegerField(default=0)
    matched = models.PositiveIntegerField(default=0)
    repaired = models.PositiveIntegerField(default=0)
    unresolved = models.PositiveIntegerField(default=0)
    repeated_notifications = models.PositiveIntegerField(default=0)

    class Meta:
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"{self.day} {self.id}"

    @property
    def net(self) -> int:
        return self.gross - self.refunds - self.fees


class Difference(models.Model):
    run = models.ForeignKey(ReconciliationRun, models.PROTECT, related_name="differences")
    kind = models.CharField(max_length=30, choices=CaseKind)
    # With the kind, it names the case.
    subject = KeyField(db_index=True)
    order_no = KeyField(blank=True)
    trade_no = KeyField(blank=True)
    refund_no = KeyField(blank=True)
    customer_id = KeyField(blank=True)
    bill_id = KeyField(blank=True)
    # What the statement says, and what we had recorded.
    stated_amount = models.PositiveBigIntegerField(null=True, blank=True)
    recorded_amount = models.PositiveBigIntegerField(null=True, blank=True)
    detail = models.CharField(max_length=600)
    repaired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class Sighting(models.Model):
    """A statement row that a run for another day needs: a refund, or a payment near midnight."""

    day = models.DateField(db_index=True)
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="+", db_constraint=False)
    is_refund = models.BooleanField()
    refund_no = KeyField(blank=True)
    amount = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"{self.attempt_id} on {self.day}"


class StatementDay(models.Model):
    """The daily job's progress. A day is done once it has no next action."""

    day = models.DateField(primary_key=True)
    tries = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)
    next_action_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [index_when_set("next_action_at", "statement_due")]

    def __str__(self) -> str:
        return str(self.day)


class MonthlyClose(models.Model):
    """A month's figures, as they stood when it was closed."""

    id = id_field("close")
    # Its first day.
    month = models.DateField(db_index=True)
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    # For each currency, each figure in minor units.
    figures = models.JSONField()
    # Fees are unknown for these.
    days_not_reconciled = models.JSONField(default=list, blank=True)
    open_differences = models.PositiveIntegerField(default=0)

    class Meta:
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"{self.month:%Y-%m} {self.id}"
