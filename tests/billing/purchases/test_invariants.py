"""`verify` notices records that were changed behind the operations' back."""

import pytest
from django.db import transaction
from django.db.models import F

from billing.models import Bill, CreditLot, Purchase
from billing.purchases.invariants import purchase_checks
from config.jobs import inline
from entitlements.models import Access, Grant, UsageClaim

BREAKAGES = {
    "Credit disagrees with its ledger": lambda: CreditLot.objects.update(remaining=1),
    "An agent passed its daily limit": lambda: Purchase.objects.update(daily_limit=99),
    "A purchase freed its budget while money may move": lambda: Purchase.objects.update(
        status="expired"
    ),
    "A bill paid from credit drew another amount": lambda: Bill.objects.filter(
        kind="purchase"
    ).update(refunded_amount=F("amount")),
    "Overage goes on beside an unpaid usage bill": lambda: Access.objects.update(
        overage_frozen=False
    ),
    "A usage bill disagrees with its usage": lambda: UsageClaim.objects.create(
        grant=Grant.objects.get(kind="overage"),
        bill_id=Bill.objects.get(kind="usage").id,
        billed_before=1,
        quantity=1,
        created_at=Bill.objects.get(kind="usage").created_at,
    ),
}


@pytest.fixture
def busy(store):
    store.price(bill_after_units=1)
    store.adopt()
    store.buy_credit(200)
    store.agent()
    store.buy(100)
    store.use(2000)
    inline.run_due()


def test_each_breakage_is_named(busy):
    for rule, breakage in BREAKAGES.items():
        with transaction.atomic():
            breakage()
            assert rule in [name for _, name, ids in purchase_checks() if ids.exists()]
            transaction.set_rollback(True)
