"""No more overage while a usage bill is unpaid."""

from billing.collection.unit_of_work import UnitOfWork
from billing.models import Bill, BillKind, Subscription
from billing.models.bill import UNPAID
from entitlements.models import Access
from entitlements.overage import freeze_overage


def sync_overage_freeze(uow: UnitOfWork, customer_ids: set[str]) -> None:
    """Freezes overage where a usage bill is unpaid, and resumes it elsewhere.

    A debt holds for its plan group, so subscribing anew does not escape it.
    """
    uow.flush()
    debts = Bill.objects.filter(customer__in=customer_ids, kind=BillKind.USAGE, status__in=UNPAID)
    owed = set(debts.values_list("customer_id", "subscription__group"))
    accesses = Access.objects.filter(account__in=customer_ids)
    frozen = dict(accesses.values_list("subscription_id", "overage_frozen"))
    if not owed and not any(frozen.values()):
        return
    for subscription in Subscription.objects.filter(id__in=frozen):
        owes = (subscription.customer_id, subscription.group) in owed
        if owes != frozen[subscription.id]:
            freeze_overage([subscription.id], owes, uow.now)
            uow.emit("overage.frozen" if owes else "overage.resumed", subscription)
