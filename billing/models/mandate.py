"""Subscriptions that the channel runs itself, and the catalogue it needs for them."""

from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from billing.models.base import foreign_key, index_when_set, never_deleted
from billing.models.customer import Customer
from billing.models.plan import Plan
from billing.models.subscription import Subscription
from config.core.ids import KeyField, id_field


class ManagedPrice(models.Model):
    """A price at the channel. Those never change, so each amount of a plan has its own."""

    price_no = KeyField(primary_key=True)
    product_no = KeyField()
    plan = foreign_key(Plan, related_name="+", db_index=False)
    amount = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["plan", "amount"], name="one_managed_price")]

    def __str__(self) -> str:
        return self.price_no


class ManagedPayer(models.Model):
    """A customer's number at the channel."""

    customer = models.OneToOneField(Customer, models.PROTECT, primary_key=True, related_name="+")
    payer_no = KeyField()

    def __str__(self) -> str:
        return self.payer_no


class MandateStatus(models.TextChoices):
    """A managed subscription's status at the channel."""

    INCOMPLETE = "INCOMPLETE", _("Awaiting payment")
    INCOMPLETE_EXPIRED = "INCOMPLETE_EXPIRED", _("Expired unpaid")
    TRIALING = "TRIALING", _("On trial")
    ACTIVE = "ACTIVE", _("Active")
    PAST_DUE = "PAST_DUE", _("Past due")
    CANCELED = "CANCELED", _("Cancelled")


class Mandate(models.Model):
    """A managed subscription at the channel. Each checkout link has one; at most one is in use.

    Its subscription's lock guards it.
    """

    id = id_field("man")
    subscription = foreign_key(Subscription, _("subscription"), related_name="mandates")
    customer = foreign_key(Customer, _("customer"), related_name="+", db_index=False)
    serves = models.BooleanField(_("in use"), default=False)

    # Its last known state at the channel. All is empty until we know that it exists there.
    channel_no = KeyField(_("number at the channel"), blank=True)
    status = models.CharField(_("status"), max_length=30, choices=MandateStatus, blank=True)
    period_end = models.DateTimeField(_("period end"), null=True, blank=True)
    grace_ends_at = models.DateTimeField(_("grace ends"), null=True, blank=True)
    cancel_at_period_end = models.BooleanField(_("cancels at period end"), default=False)
    item_no = KeyField(blank=True)
    renewal_price_no = KeyField(blank=True)

    # The latest link that the customer was asked to confirm: what for, and its form by device.
    link_purpose = models.CharField(max_length=100, blank=True)
    links = models.JSONField(default=dict, blank=True)
    link_offered_at = models.DateTimeField(null=True, blank=True)
    link_expires_at = models.DateTimeField(null=True, blank=True)

    # Payments and refunds before this time are all in our books.
    listed_until = models.DateTimeField()
    # Rises whenever a query is scheduled, so that an older query's answer is not applied.
    version = models.PositiveIntegerField(default=0)
    # Syncs since our state and the channel's last agreed, and when that was.
    tries = models.PositiveIntegerField(_("tries"), default=0)
    agreed_at = models.DateTimeField()
    next_action_at = models.DateTimeField(_("next check"), null=True, blank=True)
    created_at = models.DateTimeField(_("time"))

    class Meta:
        verbose_name = _("managed subscription")
        verbose_name_plural = _("managed subscriptions")
        constraints = [
            models.UniqueConstraint(
                fields=["subscription"], condition=Q(serves=True), name="one_serving_mandate"
            ),
            models.UniqueConstraint(
                fields=["channel_no"], condition=~Q(channel_no=""), name="mandate_counts_once"
            ),
        ]
        indexes = [index_when_set("next_action_at", "mandate_due")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.channel_no or self.id

    def schedule_query(self, now: datetime) -> None:
        self.version += 1
        self.next_action_at = now

    def clear_link(self) -> None:
        self.link_purpose, self.links = "", {}
        self.link_offered_at = self.link_expires_at = None
