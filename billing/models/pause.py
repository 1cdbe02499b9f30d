from django.db import models
from django.db.models import Q

from billing.models.base import index_when_set, never_deleted
from config.core.ids import KeyField, id_field


class PauseScope(models.TextChoices):
    ALL = "all"
    CHANNEL = "channel"
    PLAN = "plan"
    SUBSCRIPTION = "subscription"


class PauseCause(models.TextChoices):
    STAFF = "staff"
    MERCHANT = "merchant"
    UNANSWERED = "unanswered"
    DOUBLE_PAYMENT = "double_payment"
    RESTORE = "restore"


class Pause(models.Model):
    """Stops automatic charges. Queries and pay links go on."""

    id = id_field("pause")
    scope = models.CharField(max_length=12, choices=PauseScope)
    # A provider, the one channel that refused us, a plan's id or a subscription's id.
    target = KeyField(blank=True)
    cause = models.CharField(max_length=15, choices=PauseCause, default=PauseCause.STAFF)
    reason = models.TextField()
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField(db_index=True)
    # When to test whether the channel answers again.
    probe_at = models.DateTimeField(null=True, blank=True)
    lifted_at = models.DateTimeField(null=True, blank=True)
    lifted_by = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "target", "cause"], condition=Q(lifted_at=None), name="paused_once"
            )
        ]
        indexes = [index_when_set("probe_at", "pause_probe_due")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"{self.scope} {self.target}".strip()
