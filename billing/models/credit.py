from datetime import datetime

from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.base import (
    append_only,
    foreign_key,
    never_deleted,
    read_only,
)
from billing.models.bill import Bill
from billing.models.customer import Customer
from config.core.ids import id_field

# The lots that can still lose money to their expiry.
EXPIRING = Q(remaining__gt=0, expires_at__isnull=False)


class CreditLot(models.Model):
    """The credit that one paid bill bought."""

    id = id_field("lot")
    customer = foreign_key(Customer, _("customer"), related_name="credit_lots")
    bill = models.OneToOneField(
        Bill, models.PROTECT, related_name="credit_lot", verbose_name=_("bill")
    )
    amount = models.PositiveBigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    # The sum of its entries.
    remaining = models.PositiveBigIntegerField(_("remaining"), default=0)
    # Taken out for its bill's refunds, those under way too.
    refunded = models.PositiveBigIntegerField(_("amount refunded"), default=0)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    created_at = models.DateTimeField(_("time"))

    class Meta:
        verbose_name = _("credit")
        verbose_name_plural = _("prepaid credit")
        constraints = [
            models.CheckConstraint(
                condition=Q(remaining__lte=F("amount") - F("refunded")), name="lot_within_amount"
            )
        ]
        indexes = [models.Index(fields=["expires_at"], name="lot_expiry_due", condition=EXPIRING)]
        triggers = [never_deleted(), read_only("customer", "bill", "amount", "currency")]

    def __str__(self) -> str:
        return self.id

    def available(self, now: datetime) -> int:
        return self.remaining if self.expires_at is None or now < self.expires_at else 0


class CreditMove(models.TextChoices):
    BOUGHT = "bought", pgettext_lazy("credit move", "Bought")
    SPENT = "spent", _("Spent")
    # A bill that it paid was refunded.
    RETURNED = "returned", pgettext_lazy("credit move", "Returned")
    REFUNDED = "refunded", _("Refunded")
    # That refund failed.
    RESTORED = "restored", _("Refund failed, restored")
    EXPIRED = "expired", _("Expired")


class CreditEntry(models.Model):
    """One line of the credit ledger."""

    id = id_field("cre")
    customer = foreign_key(Customer, _("customer"), related_name="credit_entries")
    lot = foreign_key(CreditLot, _("credit"), related_name="entries")
    kind = models.CharField(_("kind"), max_length=10, choices=CreditMove)
    # Negative when it lowers the balance.
    amount = models.BigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    # The bill that it paid, or else the lot's own.
    bill = foreign_key(Bill, _("bill"), related_name="credit_entries")
    actor = models.CharField(_("by"), max_length=200)
    created_at = models.DateTimeField(_("time"))

    class Meta:
        verbose_name = _("credit entry")
        verbose_name_plural = _("credit ledger")
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.kind} {self.amount}"
