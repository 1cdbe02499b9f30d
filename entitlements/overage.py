"""Usage beyond the quota, which billing charges for afterwards."""

from collections.abc import Sequence
from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import transaction
from django.db.models import DateTimeField, Exists, F, Func, OuterRef, QuerySet, Value
from django.db.models.functions import Least

from config.db.bulk import insert_all
from entitlements.accounts import accounts_changed, lock_accounts
from entitlements.models import Access, Grant, UsageClaim

TIMES = ArrayField(DateTimeField())


@transaction.atomic(savepoint=False)
def freeze_overage(subscription_ids: Sequence[str], frozen: bool, now: datetime) -> None:
    """Stops or resumes overage. Holds that were already admitted can still be settled."""
    accesses = Access.objects.filter(subscription_id__in=subscription_ids)
    changing = accesses.exclude(overage_frozen=frozen)
    if customer_ids := list(changing.values_list("account_id", flat=True)):
        lock_accounts(customer_ids, now)
        times = Func("freeze_times", Value(now), function="array_append", output_field=TIMES)
        changing.update(overage_frozen=frozen, freeze_times=times)
        accounts_changed(customer_ids, now)


def unbilled_overage() -> QuerySet[Grant]:
    """Overage with usage that no bill has claimed. Each is due at its `bill_due_at`."""
    return Grant.objects.filter(bill_due_at__isnull=False)


def bill_at_once(subscription_ids: Sequence[str], now: datetime) -> None:
    """Makes the unbilled usage of subscriptions that have ended due now."""
    accounts = Access.objects.filter(subscription_id__in=subscription_ids).values("account")
    waiting = Grant.objects.filter(account__in=accounts, bill_due_at__gt=now)
    waiting.filter(subscription_id__in=subscription_ids).update(bill_due_at=now)


@transaction.atomic(savepoint=False)
def claim_usage(bill_ids: dict[str, str], now: datetime) -> list[UsageClaim]:
    """Gives all unbilled usage of each subscription (the keys) to a bill (the values).

    A bill that is issued late leaves out what began after it fell due, as it would have on time.
    A bill that has claimed before gets the same claims again, and nothing more.
    """
    accesses = Access.objects.filter(subscription_id__in=list(bill_ids))
    customer_ids = list(accesses.values_list("account_id", flat=True))
    lock_accounts(customer_ids, now)
    claims = UsageClaim.objects.filter(bill_id__in=bill_ids.values())
    repeated = set(claims.values_list("bill_id", flat=True))
    due_before = unbilled_overage().filter(
        account=OuterRef("account"),
        subscription_id=OuterRef("subscription_id"),
        bill_due_at__lte=OuterRef("starts_at"),
        bill_due_at__lt=Least(OuterRef("bill_due_at"), Value(now)),
    )
    grants = unbilled_overage().filter(
        ~Exists(due_before),
        account_id__in=customer_ids,
        subscription_id__in=[id for id, bill_id in bill_ids.items() if bill_id not in repeated],
    )
    insert_all(
        [
            UsageClaim(
                grant=grant,
                bill_id=bill_ids[grant.subscription_id],
                billed_before=grant.billed,
                quantity=grant.used - grant.billed,
                created_at=now,
            )
            for grant in grants
        ]
    )
    grants.update(billed=F("used"), bill_due_at=None)
    return list(
        claims.select_related("grant").order_by("grant__starts_at", "grant__meter", "grant_id")
    )
