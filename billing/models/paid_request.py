from datetime import datetime

from django.db import models
from django_fsm import FSMField, transition

from billing.models.base import Record, frozen, index_when_set, never_deleted
from billing.models.bill import Bill
from billing.models.customer import Customer
from config.core.ids import KeyField, id_field


class PaidRequestStatus(models.TextChoices):
    CHALLENGED = "challenged"
    EXPIRED = "expired"
    PAID = "paid"
    # Its proof was honoured, and the product is doing the work.
    REDEEMED = "redeemed"
    FULFILLED = "fulfilled"
    # The channel has been told of the fulfilment.
    CONFIRMED = "confirmed"
    REFUNDED = "refunded"


S = PaidRequestStatus
UNPAID = (S.CHALLENGED, S.EXPIRED)
OWED = (S.PAID, S.REDEEMED)


class PaidRequest(Record):
    """One HTTP 402 challenge. Most are never paid, so its bill comes only with the money."""

    id = id_field("preq")
    status = FSMField(choices=S, default=S.CHALLENGED, protected=True)
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+")
    channel = models.CharField(max_length=30)
    order_no = KeyField(unique=True)
    resource = models.CharField(max_length=255)
    description = models.CharField(max_length=200)
    amount = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    expires_at = models.DateTimeField()

    bill = models.OneToOneField(
        Bill, models.PROTECT, null=True, blank=True, related_name="paid_request"
    )
    trade_no = KeyField(blank=True)
    fulfilled_at = models.DateTimeField(null=True, blank=True)
    tries = models.PositiveIntegerField(default=0)
    next_action_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField()

    class Meta:
        indexes = [index_when_set("next_action_at", "paid_request_due")]
        triggers = [never_deleted(), frozen("order_no", "resource", "amount", "currency")]

    @transition(status, source=S.CHALLENGED, target=S.EXPIRED)
    def expire(self) -> None:
        self.next_action_at = None

    @transition(status, source=UNPAID, target=S.PAID)
    def mark_paid(self, bill: Bill, trade_no: str) -> None:
        self.bill, self.trade_no, self.tries = bill, trade_no, 0

    @transition(status, source=S.PAID, target=S.REDEEMED)
    def redeem(self) -> None: ...

    @transition(status, source=OWED, target=S.FULFILLED)
    def fulfil(self, now: datetime) -> None:
        self.fulfilled_at = self.next_action_at = now

    @transition(status, source=S.FULFILLED, target=S.CONFIRMED)
    def confirm(self) -> None:
        self.next_action_at = None

    @transition(status, source=(*OWED, S.FULFILLED, S.CONFIRMED), target=S.REFUNDED)
    def mark_refunded(self) -> None:
        self.next_action_at = None
