from django.db import models

from billing.models.subscription import Subscription


class ImportedRow(models.Model):
    """What the last import said of a subscription. The next one applies only what has changed."""

    subscription = models.OneToOneField(
        Subscription, models.PROTECT, primary_key=True, related_name="imported_row"
    )
    terms = models.JSONField()
    imported_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.subscription_id
