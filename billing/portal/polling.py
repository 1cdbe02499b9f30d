"""Lets a page that waits for a payment or a signature notice that it has happened."""

import hashlib

from django.db.models import Q

from billing.models import AgreementStatus, BillKind, Customer
from billing.models.bill import UNPAID

# A busy agent makes these all the time, and the customer has no part in them.
PAID_FOR_AN_AGENT = Q(kind=BillKind.PURCHASE) & (~Q(agreement=None) | ~Q(paid_at=None))


def state_digest(customer: Customer) -> str:
    """A hash of the customer's unfinished bills, pending agreements and subscriptions."""
    unfinished = customer.bills.filter(Q(status__in=UNPAID) | Q(fulfilment_due_at__isnull=False))
    states = (
        unfinished.exclude(PAID_FOR_AN_AGENT).values_list("id", "status", "fulfilled_at"),
        customer.agreements.filter(status=AgreementStatus.PENDING).values_list("id"),
        customer.subscriptions.values_list("id", "status", "plan", "renewal_plan", "ends_at"),
    )
    return hashlib.sha256(repr([sorted(rows) for rows in states]).encode()).hexdigest()[:16]
