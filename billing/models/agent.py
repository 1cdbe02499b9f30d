from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django_fsm import FSMField, transition

from billing.models.agreement import Agreement
from billing.models.base import Record, frozen, never_deleted
from billing.models.customer import Customer
from config.core.ids import id_field


class AgentStatus(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"


class AgentPause(models.TextChoices):
    REQUESTED = "requested"
    FAILURES = "failures"
    BURST = "burst"


S = AgentStatus


class Agent(Record):
    """Software that may spend a customer's money, within the limits they gave it."""

    EVENTS = {S.ACTIVE: "agent.activated", S.PAUSED: "agent.paused"}
    EVENT_FIELDS = ("id", "customer_id", "status", "pause_cause")

    id = id_field("agent")
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=100)
    status = FSMField(choices=S, default=S.ACTIVE, protected=True)
    currency = models.CharField(max_length=3, default="CNY")
    max_amount = models.PositiveBigIntegerField()
    daily_limit = models.PositiveBigIntegerField()
    # None never asks.
    approval_above = models.PositiveBigIntegerField(null=True, blank=True)
    # Exact names. "*" allows any, and an empty list none.
    merchants = ArrayField(models.CharField(max_length=100), blank=True)
    purposes = ArrayField(models.CharField(max_length=100), blank=True)
    # It is paused by more purchases than this in a minute, or this many failures in a row.
    burst_limit = models.PositiveIntegerField(default=60)
    failure_limit = models.PositiveIntegerField(default=3)
    failures_in_a_row = models.PositiveIntegerField(default=0)
    pause_cause = models.CharField(max_length=10, choices=AgentPause, blank=True)
    # The latest budget that the customer was asked to sign at the channel.
    delegation = models.OneToOneField(
        Agreement, models.PROTECT, null=True, blank=True, related_name="agent"
    )
    created_at = models.DateTimeField()
    resumed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        triggers = [never_deleted(), frozen("customer", "currency")]

    def __str__(self) -> str:
        return self.name

    @transition(status, source=S.ACTIVE, target=S.PAUSED)
    def pause(self, cause: str) -> None:
        self.pause_cause = cause

    @transition(status, source=S.PAUSED, target=S.ACTIVE)
    def resume(self, now: datetime) -> None:
        self.pause_cause = ""
        self.failures_in_a_row = 0
        self.resumed_at = now
