"""Reads the gateway's own record of the money that moved and the notifications it sent."""

from dataclasses import dataclass

from django.db.models import Count, F, Func, Q, QuerySet, Sum, Value

from billing.sandbox.gateway import wire
from billing.sandbox.models import Message, Trade

# An order number is its bill's number, then "A" and the attempt's.
BILL_NO = Func(F("order_no"), Value("A[0-9]+$"), Value(""), function="regexp_replace")


@dataclass(frozen=True)
class Money:
    payments: int
    paid: int
    refunded: int
    # Payments beyond the first for one bill, and those of them not yet refunded in full.
    double_charges: int
    unreturned_double_charges: int

    @property
    def net(self) -> int:
        return self.paid - self.refunded


def trades(customer: str | None = None, *, order_no: str | None = None) -> QuerySet[Trade]:
    """The gateway's trades, paid or not, oldest first."""
    wanted = {"customer": customer, "order_no": order_no}
    filters = {name: value for name, value in wanted.items() if value is not None}
    return Trade.objects.filter(**filters).order_by("created_at", "order_no")


def payments(customer: str | None = None, *, order_no: str | None = None) -> QuerySet[Trade]:
    return trades(customer, order_no=order_no).filter(paid_at__isnull=False)


def money(customer: str | None = None, *, order_no: str | None = None) -> Money:
    paid = payments(customer, order_no=order_no).order_by()
    totals = paid.aggregate(
        payments=Count("*"), paid=Sum("amount", default=0), back=Sum("refunded", default=0)
    )
    repeated = list(
        paid.values(bill_no=BILL_NO)
        .annotate(taken=Count("*"), kept=Count("pk", filter=Q(refunded__lt=F("amount"))))
        .filter(taken__gt=1)
    )
    return Money(
        payments=totals["payments"],
        paid=totals["paid"],
        refunded=totals["back"],
        double_charges=sum(bill["taken"] - 1 for bill in repeated),
        unreturned_double_charges=sum(max(bill["kept"] - 1, 0) for bill in repeated),
    )


def notifications(customer: str | None = None) -> QuerySet[Message]:
    """The gateway's notifications, whether sent, waiting or dropped, oldest first."""
    messages = Message.objects.order_by("id")
    return messages if customer is None else messages.filter(customer=customer)


def notification_body(message: Message, **altered: str) -> bytes:
    """The signed form, with any fields altered before signing."""
    return wire.signed_form({**message.content, **altered})
