from django.db import models

from billing.models.bill import Bill
from billing.models.subscription import Subscription


class Recheck(models.Model):
    """A bill, or a subscription's next period, that may have been paid after a backup was taken."""

    subscription = models.OneToOneField(Subscription, models.PROTECT, null=True, related_name="+")
    bill = models.OneToOneField(Bill, models.PROTECT, null=True, related_name="+")
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.subscription_id or self.bill_id or ""
