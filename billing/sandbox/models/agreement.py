from datetime import datetime

from django.db import models

from config.core.ids import KeyField


class AgreementStatus(models.TextChoices):
    TEMP = "TEMP"
    NORMAL = "NORMAL"
    UNSIGNED = "UNSIGN"


class Agreement(models.Model):
    agreement_no = KeyField(primary_key=True)
    external_no = KeyField(blank=True, db_index=True)
    customer = KeyField(blank=True, db_index=True)
    status = models.CharField(
        max_length=10, choices=AgreementStatus, default=AgreementStatus.NORMAL
    )
    product_code = models.TextField(default="CYCLE_PAY_AUTH_P")
    scene = models.TextField(default="INDUSTRY|DIGITAL_MEDIA")
    # DAY or MONTH. An any-time agreement has none, and is charged exactly its ceiling.
    period_type = models.CharField(max_length=5, blank=True)
    period = models.PositiveIntegerField(default=1)
    due_date = models.DateField(null=True)
    ceiling = models.BigIntegerField()
    monthly_limit = models.BigIntegerField(null=True)
    amount_left = models.BigIntegerField(null=True)
    payments_left = models.IntegerField(null=True)
    signed_at = models.DateTimeField()
    valid_until = models.DateTimeField(null=True)
    last_charged_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.agreement_no

    def has_expired(self, now: datetime) -> bool:
        return self.valid_until is not None and now >= self.valid_until


class Permission(models.Model):
    """The notice that must come before each charge under an any-time agreement."""

    token = KeyField(primary_key=True)
    agreement_no = KeyField()
    amount = models.BigIntegerField()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.token
