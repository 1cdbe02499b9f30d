from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.ids import KeyField


class FailureClass(models.TextChoices):
    UNKNOWN = "unknown", _("No clear answer")
    PENDING = "pending", _("Still being processed")
    TRANSIENT = "transient", _("Temporary fault")
    FUNDS = "funds", _("Not enough funds")
    CLOSED = "closed", _("Order closed by others")
    AUTHORIZATION = "authorization", _("Agreement not valid")
    WINDOW = "window", _("Outside the charging window")
    RISK = "risk", _("Risk control")
    INVALID = "invalid", _("Wrong request")
    MERCHANT = "merchant", _("Our contract or keys")
    UNMAPPED = "unmapped", _("Unclassified code")
    # Not a failure: the channel says this order has been paid, so it is queried.
    ALREADY_PAID = "already_paid", _("Already paid")


class ErrorCode(models.Model):
    """What a channel's code means for collection. Shipped rows are added, never overwritten."""

    provider = models.CharField(_("payment provider"), max_length=30)
    code = KeyField(_("error code"))
    failure_class = models.CharField(_("failure class"), max_length=15, choices=FailureClass)
    # Each of these narrows what the class would do.
    retry_limit = models.PositiveSmallIntegerField(_("retry limit"), null=True, blank=True)
    deadline_hours = models.PositiveSmallIntegerField(
        _("retry within (hours)"), null=True, blank=True
    )
    notifies = models.BooleanField(_("tells the customer"), default=True)
    meaning = models.TextField(_("meaning in English"), blank=True)
    meaning_zh = models.TextField(_("meaning in Chinese"), blank=True)

    class Meta:
        verbose_name = _("error code")
        verbose_name_plural = _("error codes")
        constraints = [models.UniqueConstraint(fields=["provider", "code"], name="one_row_a_code")]

    def __str__(self) -> str:
        return self.code
