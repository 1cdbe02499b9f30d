from django.db import models

from billing.models.base import append_only, index_when_filled
from config.core.ids import KeyField, id_field


class ChannelMessage(models.Model):
    """A call with its reply, or a notification, byte for byte."""

    id = id_field("msg")
    at = models.DateTimeField()
    channel = models.CharField(max_length=30)
    method = models.CharField(max_length=255)
    is_notification = models.BooleanField(default=False)
    # A resent notification keeps its id, which is how repeats are counted.
    notify_id = KeyField(blank=True)
    # The attempt, refund or agreement it concerns.
    record_id = KeyField(blank=True)
    customer_id = KeyField(blank=True)
    subscription_id = KeyField(blank=True)
    bill_id = KeyField(blank=True)
    request = models.TextField(blank=True)
    body = models.BinaryField(default=b"")
    charset = models.CharField(max_length=20, default="utf-8")
    verified = models.BooleanField(default=False)
    result = models.CharField(max_length=20, blank=True)
    code = models.CharField(max_length=255, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["customer_id"], name="message_customer"),
            index_when_filled("notify_id", "message_notify_id"),
            models.Index(
                fields=["at"], name="notification_at", condition=models.Q(is_notification=True)
            ),
        ]
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.method} {self.result}"

    @property
    def text(self) -> str:
        return bytes(self.body).decode(self.charset, errors="replace")
