"""Chooses the fault, if any, that one call or notification meets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F

from billing.sandbox.gateway.environment import Environment
from billing.sandbox.models import Fault, FaultKind

# The gateway's own charge of a managed subscription, which no call starts.
MANAGED_CHARGE = "alipay.trade.subscription.pay"
CHARGES = ("alipay.trade.pay", "alipay.trade.agent.delegation.pay", MANAGED_CHARGE)


@dataclass
class Occasion:
    """A call about to be answered, or a notification about to be queued."""

    # The API method, or the notification's topic.
    method: str
    is_notification: bool
    order_no: str
    env: Environment
    find_customer: Callable[[], str]

    @cached_property
    def customer(self) -> str:
        return self.find_customer()

    @property
    def is_charge(self) -> bool:
        return self.method in CHARGES


Picker = Callable[[Occasion], Fault | None]
pickers: list[Picker] = []


def take_fault(occasion: Occasion) -> Fault | None:
    """Picks a fault: stored ones for everyone, then the customer's in order, then the picker's."""
    if occasion.env.has_faults:
        stored = Fault.objects.filter(customer__in=["", occasion.customer])
        for fault in stored.order_by("customer", "id"):
            if _fits(fault, occasion) and _spend(fault):
                return fault
    return pickers[-1](occasion) if pickers else None


def _fits(fault: Fault, occasion: Occasion) -> bool:
    if fault.hits_notifications != occasion.is_notification:
        return False
    if occasion.method == MANAGED_CHARGE and fault.kind != FaultKind.DECLINE:
        return False
    if not fault.method:
        return occasion.is_notification or occasion.is_charge
    return fault.method in ("*", occasion.method)


def _spend(fault: Fault) -> bool:
    if fault.times is None:
        return True
    row = Fault.objects.filter(pk=fault.pk)
    return bool(row.filter(times__gt=1).update(times=F("times") - 1) or row.delete()[0])
