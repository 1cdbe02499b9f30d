from datetime import datetime

from django.db import models
from django.db.models import F, Q

from billing.models.base import append_only, frozen, never_deleted
from billing.models.bill import Bill
from billing.models.customer import Customer
from config.core.ids import id_field

# The lots that can still lose money to their expiry.
EXPIRING = Q(remaining__gt=0, expires_at__isnull=False)


class CreditLot(models.Model):
    """The credit that one paid bill bought."""

    id = id_field("lot")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="credit_lots")
    bill = models.OneToOneField(Bill, models.PROTECT, related_name="credit_lot")
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    # The sum of its entries.
    remaining = models.PositiveBigIntegerField(default=0)
    # Taken out for its bill's refunds, those under way too.
    refunded = models.PositiveBigIntegerField(default=0)
    expires_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(remaining__lte=F("amount") - F("refunded")), name="lot_within_amount"
            )
        ]
        indexes = [models.Index(fields=["expires_at"], name="lot_expiry_due", condition=EXPIRING)]
        triggers = [never_deleted(), frozen("customer", "bill", "amount", "currency")]

    def __str__(self) -> str:
        return self.id

    def available(self, now: datetime) -> int:
        return self.remaining if self.expires_at is None or now < self.expires_at else 0


class CreditMove(models.TextChoices):
    BOUGHT = "bought"
    SPENT = "spent"
    # A bill that it paid was refunded.
    RETURNED = "returned"
    REFUNDED = "refunded"
    # That refund failed.
    RESTORED = "restored"
    EXPIRED = "expired"


class CreditEntry(models.Model):
    """One line of the credit ledger."""

    id = id_field("cre")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="credit_entries")
    lot = models.ForeignKey(CreditLot, models.PROTECT, related_name="entries")
    kind = models.CharField(max_length=10, choices=CreditMove)
    # Negative when it lowers the balance.
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    # The bill that it paid, or else the lot's own.
    bill = models.ForeignKey(Bill, models.PROTECT, related_name="credit_entries")
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "credit entries"
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.kind} {self.amount}"
