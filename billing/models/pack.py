from django.db import models
from django.db.models import Q

from billing.models.agreement import Agreement
from billing.models.base import frozen, index_when_set, never_deleted
from billing.models.customer import Customer
from config.core.ids import KeyField, id_field


class Pack(models.Model):
    """Quota that is sold apart from any plan. Other terms make another pack."""

    id = id_field("pack")
    code = KeyField(unique=True)
    name = models.CharField(max_length=100)
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3, default="CNY")
    allowances = models.JSONField()
    # Counted from the payment. None never expires.
    valid_days = models.PositiveSmallIntegerField(null=True, blank=True)
    on_sale = models.BooleanField(default=True)
    created_at = models.DateTimeField()

    class Meta:
        triggers = [frozen("code", "amount", "currency", "allowances", "valid_days")]

    def __str__(self) -> str:
        return self.code


class TopUp(models.Model):
    """A standing order to buy a pack, or credit, whenever a balance runs low."""

    id = id_field("top")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="top_ups")
    agreement = models.OneToOneField(Agreement, models.PROTECT, related_name="top_up")
    # With no pack, the meter is blank, and it buys credit when credit runs low.
    pack = models.ForeignKey(Pack, models.PROTECT, null=True, blank=True, related_name="top_ups")
    meter = KeyField(blank=True)
    threshold = models.PositiveBigIntegerField()
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    monthly_limit = models.PositiveBigIntegerField()
    next_action_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["customer", "meter"], condition=Q(ended_at=None), name="one_top_up_a_meter"
            )
        ]
        indexes = [index_when_set("next_action_at", "top_up_due")]
        triggers = [
            never_deleted(),
            frozen("agreement", "pack", "meter", "threshold", "amount", "monthly_limit"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def status(self) -> str:
        return str(self.agreement.status)
