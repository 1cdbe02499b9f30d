"""The grants that a subscription's periods come with."""

from collections.abc import Mapping
from datetime import datetime

from billing.models import Bill, Plan, Subscription
from entitlements.grants import NO_METER, GrantTerms

# A period with no allowances still grants nothing of this, which ends the last one's leftovers.
NO_ALLOWANCES = {NO_METER: 0}


def grants_for(
    subscription: Subscription,
    kind: str,
    allowances: Mapping[str, int],
    span: tuple[datetime, datetime],
    *,
    source: str,
    refill: str = "",
    used: Mapping[str, int] | None = None,
) -> list[GrantTerms]:
    return [
        GrantTerms(
            key=f"{source}:{kind}:{span[0].timestamp():.0f}:{meter}",
            customer_id=subscription.customer_id,
            subscription_id=subscription.id,
            meter=meter,
            quantity=quantity,
            starts_at=span[0],
            ends_at=span[1],
            source=source,
            kind=kind,
            used=(used or {}).get(meter, 0),
            refill=refill,
        )
        for meter, quantity in (allowances or NO_ALLOWANCES).items()
    ]


def grants_of_bill(bill: Bill) -> list[GrantTerms]:
    subscription = bill.subscription
    assert subscription is not None
    refill = plan_of(bill).refill
    # A bill that refers to a period's bill stands in for that one's grant.
    kind = "period" if bill.kind == "upgrade" and bill.reference else bill.kind
    return grants_for(
        subscription, kind, bill.allowances, bill.period, source=bill.id, refill=refill
    )


def plan_of(bill: Bill) -> Plan:
    """The bill's plan, without a query if the subscription has already loaded it."""
    if bill.subscription and bill.plan_id == bill.subscription.renewal_plan_id:
        return bill.subscription.renewal_plan
    assert bill.plan is not None
    return bill.plan
