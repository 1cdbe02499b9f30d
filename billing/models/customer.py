from django.db import models

from config.core.ids import IdFactory, KeyField
from notifications.models import Recipient


class Customer(models.Model):
    """The id is the product's own user id. Personal data lives on the recipient."""

    id = KeyField(primary_key=True)
    recipient = models.OneToOneField(Recipient, models.PROTECT, related_name="+")
    cohort = models.CharField(max_length=50, blank=True)
    # Sorts by age, which the caller's ids do not.
    sequence = KeyField(unique=True, default=IdFactory("seq"), editable=False)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.id
