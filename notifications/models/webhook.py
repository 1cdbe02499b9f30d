import base64
import secrets
from datetime import datetime
from fnmatch import fnmatchcase

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from config.core.ids import id_field
from notifications.models.delivery import Outgoing
from notifications.models.event import EventRecord


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class WebhookEndpoint(models.Model):
    """An address that receives events, with the secret that signs them."""

    id = id_field("whe")
    url = models.CharField(_("address"), max_length=2000)
    description = models.CharField(_("description"), max_length=255, blank=True)
    # Names such as "bill.paid" or "bill.*". Empty means every event.
    event_types = ArrayField(
        models.CharField(max_length=100),
        default=list,
        blank=True,
        verbose_name=pgettext_lazy("webhook endpoint", "events"),
    )
    enabled = models.BooleanField(_("enabled"), default=True)
    secret = models.CharField(max_length=100, default=new_secret, editable=False)
    previous_secret = models.CharField(max_length=100, blank=True, editable=False)
    # Wall time, like the signatures.
    previous_secret_expires_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(_("time"), editable=False)

    class Meta:
        verbose_name = _("webhook endpoint")
        verbose_name_plural = _("webhook endpoints")

    def __str__(self) -> str:
        return self.description or self.id

    def wants(self, event_type: str) -> bool:
        return any(fnmatchcase(event_type, pattern) for pattern in self.event_types or ["*"])

    def secrets_at(self, wall: datetime) -> list[str]:
        overlap = self.previous_secret_expires_at
        return [self.secret, *([self.previous_secret] if overlap and wall < overlap else [])]


class WebhookDelivery(Outgoing):
    """One event on its way to one endpoint."""

    id = id_field("whd")
    endpoint = models.ForeignKey(
        WebhookEndpoint, models.CASCADE, related_name="deliveries", verbose_name=_("endpoint")
    )
    event = models.ForeignKey(
        EventRecord, models.CASCADE, related_name="deliveries", verbose_name=_("event")
    )

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook log")
        indexes = [
            models.Index(
                fields=["endpoint", "next_attempt_at", "id"],
                name="webhook_due",
                condition=Q(next_attempt_at__isnull=False),
            ),
            models.Index(fields=["id"], name="webhook_failed", condition=Q(status="failed")),
        ]


class WebhookAttempt(models.Model):
    """One try at a webhook delivery. Reply bodies are not kept: they could be anything."""

    delivery = models.ForeignKey(
        WebhookDelivery, models.CASCADE, related_name="attempts", verbose_name=_("webhook delivery")
    )
    created_at = models.DateTimeField(_("time"))
    status_code = models.PositiveSmallIntegerField(_("HTTP status"), null=True, blank=True)
    error = models.CharField(_("error"), max_length=300, blank=True)
    duration_ms = models.PositiveIntegerField(_("duration (ms)"))

    class Meta:
        verbose_name = _("webhook attempt")
        verbose_name_plural = _("webhook attempts")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.error or str(self.status_code)
