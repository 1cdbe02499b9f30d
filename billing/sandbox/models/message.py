from django.db import models

from config.core.ids import KeyField


class Message(models.Model):
    """A notification. It is signed when sent, and sent until acknowledged."""

    notify_id = KeyField()
    customer = KeyField(blank=True, db_index=True)
    # Its notify_type or msg_method.
    topic = models.TextField()
    url = models.TextField()
    content = models.JSONField()
    due_at = models.DateTimeField(null=True)
    # It waits for the customer's next message to overtake it.
    held = models.BooleanField(default=False)
    deliveries = models.PositiveSmallIntegerField(default=0)
    acknowledged = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["due_at", "id"],
                condition=models.Q(due_at__isnull=False),
                name="sandbox_message_due",
            )
        ]

    def __str__(self) -> str:
        return f"{self.topic} {self.notify_id}"
