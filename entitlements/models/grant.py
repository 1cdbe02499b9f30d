from datetime import UTC, datetime

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from config.core.ids import KeyField, id_field
from entitlements.models.account import Account

NEVER = datetime(9000, 1, 1, tzinfo=UTC)


class GrantKind(models.TextChoices):
    PERIOD = "period", _("Subscription period")
    UPGRADE = "upgrade", _("Upgrade")
    EXTENSION = "extension", _("Postponement")
    TRIAL = "trial", pgettext_lazy("grant kind", "Trial")
    GOODWILL = "goodwill", _("Goodwill")
    PACK = "pack", _("Pack")
    # Made by the gate, to follow a grant that refills.
    REFILL = "refill", _("Refill")
    # Usage to be billed afterwards. Its quantity is the period's cap.
    OVERAGE = "overage", _("Overage")


class Refill(models.TextChoices):
    DAY = "day", _("Day")
    WEEK = "week", _("Week")
    MONTH = "month", _("Month")


class Grant(models.Model):
    """A quantity of one meter, for a span of time."""

    id = id_field("grt")
    key = KeyField(unique=True, max_length=600)
    account = models.ForeignKey(
        Account, models.PROTECT, related_name="grants", db_index=False, verbose_name=_("customer")
    )
    # Blank for packs, which bypass tiers.
    subscription_id = KeyField(_("subscription"), blank=True)
    kind = models.CharField(_("kind"), max_length=10, choices=GrantKind)
    source = KeyField(_("source"), db_index=True)
    meter = KeyField(_("meter"))
    quantity = models.BigIntegerField(_("quantity"))
    used = models.BigIntegerField(_("used"), default=0)
    held = models.BigIntegerField(_("held"), default=0)
    # Used before the grant came here, so not in the ledger.
    imported_used = models.BigIntegerField(default=0)
    starts_at = models.DateTimeField(_("starts"))
    ends_at = models.DateTimeField(_("ends"), null=True, blank=True)
    # A period's grant outlives `ends_at` until the next one starts, so that it works in grace.
    carries_over = models.BooleanField(default=False)
    usable_until = models.DateTimeField(default=NEVER)
    withdrawn_at = models.DateTimeField(_("withdrawn"), null=True, blank=True)
    created_at = models.DateTimeField(_("time"))

    refill = models.CharField(_("quota refills"), max_length=5, choices=Refill, blank=True)
    # Refills are counted from here. Differs from `starts_at` only for a refill.
    period_start = models.DateTimeField()
    refill_no = models.IntegerField(default=0)
    refills_at = models.DateTimeField(null=True, blank=True)

    # Overage only.
    billed = models.BigIntegerField(default=0)
    bill_threshold = models.BigIntegerField(null=True, blank=True)
    bill_due_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("grant")
        verbose_name_plural = _("quota grants")
        indexes = [
            models.Index(fields=["account", "usable_until"], name="grant_usable"),
            models.Index(
                fields=["bill_due_at"],
                name="grant_bill_due",
                condition=Q(bill_due_at__isnull=False),
            ),
        ]
        constraints = [
            models.CheckConstraint(
                # One check, as each costs every call time. A cap may be lowered below its use.
                condition=Q(used__gte=0, held__gte=0)
                & (Q(used__lte=F("quantity") - F("held")) | Q(kind=GrantKind.OVERAGE)),
                name="grant_not_overdrawn",
            )
        ]

    def __str__(self) -> str:
        return f"{self.quantity} {self.meter} ({self.kind})"


class UsageClaim(models.Model):
    """The part of one period's overage that a bill charges for."""

    grant = models.ForeignKey(Grant, models.PROTECT, related_name="claims", db_index=False)
    bill_id = KeyField(db_index=True)
    # Units of the same period on earlier bills, where graduated prices carry on from.
    billed_before = models.PositiveBigIntegerField()
    quantity = models.PositiveBigIntegerField()
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["grant", "billed_before"], name="usage_claimed_once")
        ]
        triggers = [
            pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)
        ]

    def __str__(self) -> str:
        return f"{self.quantity} on {self.bill_id}"
