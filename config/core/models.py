import secrets
import string
from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField, id_field

KEY_NAME_LENGTH = 100


def random_prefix() -> str:
    return "T" + "".join(secrets.choice(string.ascii_uppercase) for _ in range(3))


class Installation(models.Model):
    """The one row that says which database this is."""

    id = models.BooleanField(primary_key=True, default=True)
    mode = models.CharField(max_length=10)
    # Starts every order number, which sets ours apart on a shared Alipay account.
    prefix = models.CharField(max_length=8, default=random_prefix)

    def __str__(self) -> str:
        return f"{self.prefix} ({self.mode})"


class TestClock(models.Model):
    """Business time in the sandbox. With no row it is wall time."""

    __test__ = False

    id = models.BooleanField(primary_key=True, default=True)
    reading = models.DateTimeField()
    set_at = models.DateTimeField()
    ticking = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.reading.isoformat()


class Scope(models.TextChoices):
    ALL = "all", _("Everything")
    BILLING = "billing", _("Billing calls")
    GATE = "gate", _("Gate calls")
    READ = "read", _("Read only")
    AGENT = "agent", _("One agent")


class ApiKey(models.Model):
    """A key to the API. Only its hash is stored."""

    id = id_field("key")
    name = models.CharField(_("name"), max_length=KEY_NAME_LENGTH)
    digest = KeyField(unique=True, editable=False)
    scope = models.CharField(_("scope"), max_length=10, choices=Scope, default=Scope.ALL)
    # The one record that a narrow key acts for, such as an agent.
    subject = KeyField(_("about"), blank=True)
    created_at = models.DateTimeField(_("time"), default=timezone.now)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return self.name


class StoredReply(models.Model):
    """The first result of a POST, kept for repeats of its Idempotency-Key."""

    key = KeyField(primary_key=True, max_length=600)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class Heartbeat(models.Model):
    """When any host last saw this queue's workers taking tasks, in wall time."""

    queue = KeyField(primary_key=True)
    beat_at = models.DateTimeField()
    failing = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.queue

    @property
    def alive(self) -> bool:
        return timezone.now() - self.beat_at < timedelta(minutes=2)


class LastRun(models.Model):
    """The one row that says when the money queue's work was last looked at, in business time."""

    id = models.BooleanField(primary_key=True, default=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.at.isoformat()


class Outage(models.Model):
    """A stretch of business time in which nothing ran the money queue."""

    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(db_index=True)
    # Deadlines have been moved, and staff alerted.
    handled = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.started_at.isoformat()}/{self.ended_at.isoformat()}"
