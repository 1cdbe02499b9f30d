from django.db import models

from config.core.ids import KeyField, id_field


class FaultKind(models.TextChoices):
    # The call has no effect.
    DECLINE = "decline"
    UNREACHABLE = "unreachable"
    LOSE_REQUEST = "lose_request"
    # It takes effect after the fault's delay.
    PENDING = "pending"
    STALL = "stall"
    DELIVER_LATE = "deliver_late"
    # It takes effect, and the reply does not say so.
    LOSE_REPLY = "lose_reply"
    SERVER_ERROR = "server_error"
    SYSTEM_ERROR = "system_error"
    GARBLED = "garbled"
    BAD_SIGNATURE = "bad_signature"
    UNSIGNED = "unsigned"

    DROP_NOTIFICATION = "drop_notification"
    DELAY_NOTIFICATION = "delay_notification"
    REPEAT_NOTIFICATION = "repeat_notification"
    REORDER_NOTIFICATION = "reorder_notification"


class Fault(models.Model):
    id = id_field("flt")
    # Blank: everyone.
    customer = KeyField(blank=True, db_index=True)
    kind = models.CharField(max_length=30, choices=FaultKind)
    # Blank: charges, or for a notification fault every notification. "*": every call.
    method = models.CharField(max_length=100, blank=True)
    code = models.CharField(max_length=100, default="ACQ.BUYER_BALANCE_NOT_ENOUGH")
    delay_seconds = models.PositiveIntegerField(default=60)
    # Null: until cleared.
    times = models.PositiveIntegerField(null=True, blank=True, default=1)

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
