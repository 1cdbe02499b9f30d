from django.db import models

from config.core.ids import KeyField


class FailureClass(models.TextChoices):
    UNKNOWN = "unknown"
    PENDING = "pending"
    TRANSIENT = "transient"
    FUNDS = "funds"
    CLOSED = "closed"
    AUTHORIZATION = "authorization"
    WINDOW = "window"
    RISK = "risk"
    INVALID = "invalid"
    MERCHANT = "merchant"
    UNMAPPED = "unmapped"
    # Not a failure: the channel says this order has been paid, so it is queried.
    ALREADY_PAID = "already_paid"


class ErrorCode(models.Model):
    """What a channel's code means for collection. Shipped rows are added, never overwritten."""

    provider = models.CharField(max_length=30)
    code = KeyField()
    failure_class = models.CharField(max_length=15, choices=FailureClass)
    # Each of these narrows what the class would do.
    retry_limit = models.PositiveSmallIntegerField(null=True, blank=True)
    deadline_hours = models.PositiveSmallIntegerField(null=True, blank=True)
    notifies = models.BooleanField(default=True)
    meaning = models.TextField(blank=True)
    meaning_zh = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "code"], name="one_row_a_code")]

    def __str__(self) -> str:
        return self.code
