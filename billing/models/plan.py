from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from billing.models.base import frozen
from config.core.ids import KeyField, id_field


class Interval(models.TextChoices):
    DAY = "day"
    MONTH = "month"
    YEAR = "year"


class Plan(models.Model):
    id = id_field("plan")
    code = KeyField(unique=True)
    name = models.CharField(max_length=100)
    # What new subscribers pay. Each subscription keeps its own price.
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    interval = models.CharField(max_length=5, choices=Interval)
    interval_count = models.PositiveSmallIntegerField(default=1)
    # The quantity of each meter that a period grants.
    allowances = models.JSONField(default=dict, blank=True)
    # Grants the allowances afresh each day, week or month of the period.
    refill = models.CharField(max_length=5, blank=True)
    # The resource codes it permits. Empty permits all.
    resources = ArrayField(models.CharField(max_length=255), default=list, blank=True)
    channel = models.CharField(max_length=30, default="alipay")
    group = KeyField(default="default")
    trial_days = models.PositiveSmallIntegerField(default=0)
    intro_amount = models.PositiveBigIntegerField(null=True, blank=True)
    on_sale = models.BooleanField(default=True)
    # Customers can switch to it by themselves.
    in_portal = models.BooleanField(default=False)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(interval_count__gt=0), name="plan_has_length")
        ]
        triggers = [frozen("code", "currency", "interval", "interval_count", "channel", "group")]

    def __str__(self) -> str:
        return self.code

    @property
    def cycle(self) -> tuple[str, int]:
        return self.interval, self.interval_count
