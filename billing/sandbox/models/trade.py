from django.db import models

from config.core.ids import KeyField


class TradeStatus(models.TextChoices):
    WAITING = "WAIT_BUYER_PAY"
    SUCCESS = "TRADE_SUCCESS"
    FINISHED = "TRADE_FINISHED"
    CLOSED = "TRADE_CLOSED"


class Trade(models.Model):
    """An order at the gateway. Money moved if, and only if, `paid_at` is set."""

    order_no = KeyField(primary_key=True)
    trade_no = KeyField(unique=True)
    customer = KeyField(blank=True, db_index=True)
    status = models.CharField(max_length=20, choices=TradeStatus, default=TradeStatus.WAITING)
    subject = models.TextField()
    amount = models.BigIntegerField()
    refunded = models.BigIntegerField(default=0)
    agreement_no = KeyField(blank=True)
    # What was spent to make this trade, or came of it: a permission, a proof, a subscription.
    reference = KeyField(blank=True)
    notify_url = models.TextField(blank=True)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    # When a payment in progress goes through.
    completes_at = models.DateTimeField(null=True)
    paid_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["completes_at"],
                condition=models.Q(completes_at__isnull=False),
                name="sandbox_trade_completes",
            ),
            models.Index(
                fields=["reference"], condition=~models.Q(reference=""), name="sandbox_trade_ref"
            ),
        ]

    def __str__(self) -> str:
        return self.order_no


class Refund(models.Model):
    trade = models.ForeignKey(Trade, models.CASCADE, related_name="refunds", db_index=False)
    refund_no = KeyField()
    amount = models.BigIntegerField()
    refunded_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trade", "refund_no"], name="sandbox_refund_once")
        ]

    def __str__(self) -> str:
        return self.refund_no
