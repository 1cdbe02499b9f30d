"""Records of the AI Pay products."""

from django.db import models

from billing.sandbox.models.trade import Trade
from config.core.ids import KeyField


class Entry(models.Model):
    """Something that is made once and then only read: a product, price, payer, prepay or proof."""

    id = KeyField(primary_key=True)
    kind = models.CharField(max_length=10)
    content = models.JSONField()

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"


class SubscriptionStatus(models.TextChoices):
    INCOMPLETE = "INCOMPLETE"
    INCOMPLETE_EXPIRED = "INCOMPLETE_EXPIRED"
    TRIALING = "TRIALING"
    ACTIVE = "ACTIVE"
    PAST_DUE = "PAST_DUE"
    CANCELED = "CANCELED"


class Subscription(models.Model):
    """A managed subscription, which the gateway charges by itself."""

    id = KeyField(primary_key=True)
    payer_id = KeyField(db_index=True)
    customer = KeyField(blank=True, db_index=True)
    status = models.CharField(
        max_length=20, choices=SubscriptionStatus, default=SubscriptionStatus.INCOMPLETE
    )
    title = models.TextField()
    metadata = models.TextField(blank=True)
    price = models.ForeignKey(Entry, models.CASCADE, related_name="+", db_index=False)
    pending_price = models.ForeignKey(
        Entry, models.CASCADE, null=True, related_name="+", db_index=False
    )
    trial_days = models.PositiveSmallIntegerField(default=0)
    grace_days = models.PositiveSmallIntegerField(default=0)
    cancel_at_period_end = models.BooleanField(default=False)
    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    period_start = models.DateTimeField(null=True)
    period_end = models.DateTimeField(null=True)
    grace_end = models.DateTimeField(null=True)
    canceled_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.id


class Action(models.TextChoices):
    CREATE = "create"
    CYCLE = "cycle"
    UPGRADE = "upgrade"
    DOWNGRADE = "downgrade"
    REVERT_CANCEL = "revert_cancel"


class Order(models.Model):
    """A renewal, or a change that waits for the customer to confirm it."""

    order_no = KeyField(primary_key=True)
    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="orders")
    action = models.CharField(max_length=15, choices=Action)
    price = models.ForeignKey(Entry, models.CASCADE, related_name="+", db_index=False)
    amount = models.BigIntegerField()
    keeps_cycle = models.BooleanField(default=True)
    # Null once it was confirmed or withdrawn.
    open_until = models.DateTimeField(null=True)
    trade = models.OneToOneField(Trade, models.CASCADE, null=True, related_name="order")

    def __str__(self) -> str:
        return self.order_no


class BatchRefund(models.Model):
    id = KeyField(primary_key=True)
    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="refunds")
    trade = models.ForeignKey(Trade, models.CASCADE, related_name="batch_refunds")
    refund_no = KeyField()
    amount = models.BigIntegerField()
    scene = models.CharField(max_length=20)
    status = models.CharField(max_length=10, default="INIT")
    created_at = models.DateTimeField()
    due_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.id


class Delegation(models.Model):
    id = KeyField(primary_key=True)
    external_id = KeyField(unique=True)
    agreement_no = KeyField()
    external_agreement_no = KeyField()
    customer = KeyField(blank=True, db_index=True)
    description = models.TextField()
    budget = models.BigIntegerField()
    times_limit = models.IntegerField(null=True)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    cancelled = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.id
