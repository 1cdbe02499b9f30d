from django.db import models

from config.core.ids import KeyField, id_field


class Alert(models.Model):
    """Something the staff should look at."""

    id = id_field("alt")
    key = KeyField(unique=True, max_length=600)
    subject = models.TextField()
    body = models.TextField(blank=True)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.subject
