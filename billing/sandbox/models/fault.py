from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField, id_field


class FaultKind(models.TextChoices):
    # The call has no effect.
    DECLINE = "decline", _("Decline with the code")
    UNREACHABLE = "unreachable", _("Refuse the connection")
    LOSE_REQUEST = "lose_request", _("Lose the request")
    # It takes effect after the fault's delay.
    PENDING = "pending", _("Leave it pending")
    STALL = "stall", _("Stall until we time out")
    DELIVER_LATE = "deliver_late", _("Take the request late")
    # It takes effect, and the reply does not say so.
    LOSE_REPLY = "lose_reply", _("Charge, then lose the reply")
    SERVER_ERROR = "server_error", _("Charge, then give an HTTP error")
    SYSTEM_ERROR = "system_error", _("Charge, then give a system error")
    GARBLED = "garbled", _("Charge, then garble the reply")
    BAD_SIGNATURE = "bad_signature", _("Bad signature")
    UNSIGNED = "unsigned", _("No signature")

    DROP_NOTIFICATION = "drop_notification", _("Drop the notification")
    DELAY_NOTIFICATION = "delay_notification", _("Delay the notification")
    REPEAT_NOTIFICATION = "repeat_notification", _("Repeat the notification")
    REORDER_NOTIFICATION = "reorder_notification", _("Reorder notifications")


class Fault(models.Model):
    """Makes the simulated gateway misbehave on coming calls or notifications."""

    id = id_field("flt")
    # Blank: everyone.
    customer = KeyField(_("customer"), blank=True, db_index=True)
    kind = models.CharField(_("kind"), max_length=30, choices=FaultKind)
    # Blank: charges, or for a notification fault every notification. "*": every call.
    method = models.CharField(_("API method"), max_length=100, blank=True)
    code = models.CharField(_("code"), max_length=100, default="ACQ.BUYER_BALANCE_NOT_ENOUGH")
    delay_seconds = models.PositiveIntegerField(_("delay (seconds)"), default=60)
    # Null: until cleared.
    times = models.PositiveIntegerField(_("times"), null=True, blank=True, default=1)

    class Meta:
        verbose_name = _("fault")
        verbose_name_plural = _("clock and faults")

    def __str__(self) -> str:
        return f"{self.kind} for {self.customer or 'everyone'}"

    @property
    def hits_notifications(self) -> bool:
        return self.kind.endswith("_notification")


class LateCall(models.Model):
    """A request still on its way to the gateway."""

    params = models.JSONField()
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.params["method"])


class Switches(models.Model):
    """The one row that holds every departure from the default behaviour."""

    id = models.BooleanField(primary_key=True, default=True)
    changed = models.JSONField(default=dict)

    def __str__(self) -> str:
        return str(self.changed)
