from django.db import models
from django.db.models import Q

from config.core.ids import KeyField
from entitlements.models.account import Account


class Crossing(models.Model):
    """A balance that ran low or out, waiting to be announced."""

    account = models.ForeignKey(Account, models.CASCADE, db_index=False)
    meter = KeyField()
    quota = models.BigIntegerField()
    remaining = models.BigIntegerField()
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.account_id}: {self.remaining} {self.meter}"


class BalanceWatch(models.Model):
    """A threshold at or below which the gate flags a balance, for an automatic top-up."""

    account = models.ForeignKey(Account, models.CASCADE, db_index=False, related_name="watches")
    meter = KeyField()
    threshold = models.PositiveBigIntegerField()
    crossed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "meter"], name="one_watch")]
        indexes = [
            models.Index(
                fields=["crossed_at"], name="watch_crossed", condition=Q(crossed_at__isnull=False)
            )
        ]

    def __str__(self) -> str:
        return f"{self.account_id}: {self.threshold} {self.meter}"
