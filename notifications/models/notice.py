from datetime import datetime

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from config.core.ids import KeyField, id_field
from notifications.models.recipient import Recipient
from notifications.wording.catalog import TRUE_UNTIL, notice_kinds
from notifications.wording.texts import problem_with
from notifications.wording.variables import read_time


class NoticeRecord(models.Model):
    """One thing a customer is told: queued as plain values, then worded and posted."""

    id = id_field("ntc")
    # No constraint, so that queueing never locks or waits for a recipient.
    recipient = models.ForeignKey(
        Recipient, models.DO_NOTHING, related_name="notices", db_constraint=False
    )
    kind = models.CharField(max_length=50)
    key = KeyField(unique=True, max_length=600)
    topic = KeyField(blank=True, max_length=600)
    subject_id = KeyField(blank=True, db_index=True)
    values = models.JSONField(default=dict)
    created_at = models.DateTimeField()
    # Set while the notice waits in the outbox.
    due_at = models.DateTimeField(null=True, blank=True)
    # When it reached the inbox, with the wording below.
    posted_at = models.DateTimeField(null=True, blank=True)
    title = models.TextField(blank=True)
    body = models.TextField(blank=True)
    # When it stopped being true. Nothing more is sent after that.
    withdrawn_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "notice"
        indexes = [
            models.Index(fields=["due_at"], name="notice_due", condition=Q(due_at__isnull=False)),
            models.Index(
                fields=["topic"], name="notice_topic", condition=Q(withdrawn_at=None) & ~Q(topic="")
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.kind

    def is_true_at(self, now: datetime) -> bool:
        until = (
            read_time(self.values.get(TRUE_UNTIL[self.kind])) if self.kind in TRUE_UNTIL else None
        )
        return not (self.withdrawn_at or (until and self.created_at < until <= now))


def kind_choices() -> list[tuple[str, str]]:
    return [(kind, kind) for kind in notice_kinds()]


class Wording(models.Model):
    """The staff's own text for one notice in one language. A blank field means the default."""

    kind = models.CharField(max_length=50, choices=kind_choices)
    locale = models.CharField(max_length=10, choices=settings.LANGUAGES)
    title = models.CharField(max_length=200, blank=True)
    body = models.TextField(max_length=5000, blank=True)
    # Aliyun sends only templates it has approved, so without a code no SMS goes out.
    sms_template_code = models.CharField(max_length=50, blank=True)
    # The approved text. Its ${variables} decide which values are sent.
    sms_text = models.TextField(max_length=500, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "locale"], name="one_wording")]

    def __str__(self) -> str:
        return f"{self.kind} ({self.locale})"

    def clean(self) -> None:
        problems = {
            name: problem
            for name in ("title", "body", "sms_text")
            if (problem := problem_with(getattr(self, name), for_sms=name == "sms_text"))
        }
        if problems:
            raise ValidationError(problems)
