from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField, id_field


class EventRecord(models.Model):
    """A fact for the product's backend."""

    id = id_field("evt")
    type = models.CharField(_("event"), max_length=100)
    customer_id = KeyField(_("customer"), blank=True)
    data = models.JSONField(_("data"), default=dict)
    key = KeyField(blank=True, max_length=600)
    created_at = models.DateTimeField(_("time"))
    # Given after the commit, so no event ever appears behind one that a reader has seen.
    sequence = models.BigIntegerField(null=True, blank=True)

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        constraints = [
            models.UniqueConstraint(fields=["key"], name="event_key", condition=~Q(key="")),
            models.UniqueConstraint(
                fields=["sequence"], name="event_sequence", condition=Q(sequence__isnull=False)
            ),
        ]
        indexes = [
            models.Index(fields=["id"], name="event_unnumbered", condition=Q(sequence=None)),
            models.Index(
                fields=["customer_id", "sequence"],
                name="event_customer",
                condition=Q(sequence__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.id}"

    def payload(self) -> dict[str, Any]:
        """The same in a webhook and in the API."""
        return {
            "id": self.id,
            "type": self.type,
            "timestamp": localtime(self.created_at).isoformat(),
            "sequence": self.sequence,
            "customer": self.customer_id or None,
            "data": self.data,
        }
