"""Making the gateway misbehave."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext_lazy as _

from billing.sandbox.gateway.environment import Behaviour
from billing.sandbox.gateway.faults import Picker, pickers
from billing.sandbox.gateway.methods import METHODS
from billing.sandbox.models import Fault, FaultKind, Switches
from config.core.errors import DomainError

NO_FUNDS = "ACQ.BUYER_BALANCE_NOT_ENOUGH"
TOPICS = (
    "trade_status_sync",
    "dut_user_sign",
    "dut_user_unsign",
    "alipay.trade.subscription.changed",
    "alipay.trade.commercial.batchrefund.changed",
)


def inject(
    customer: str,
    kind: str,
    *,
    code: str = NO_FUNDS,
    method: str = "",
    times: int | None = 1,
    delay_seconds: int = 60,
) -> Fault:
    """Queues a fault. A customer's are met in the order given; `times=None` lasts until cleared."""
    if kind not in FaultKind.values:
        raise DomainError(
            _("Use one of %(names)s."), {"names": ", ".join(FaultKind.values)}, field="kind"
        )
    fault = Fault(
        customer=customer,
        kind=kind,
        code=code,
        method=method,
        times=times,
        delay_seconds=delay_seconds,
    )
    known = TOPICS if fault.hits_notifications else tuple(METHODS)
    if method not in ("", "*", *known):
        raise DomainError(
            _("Use * or one of %(names)s."), {"names": ", ".join(known)}, field="method"
        )
    fault.save(force_insert=True)
    return fault


def decline(customer: str, code: str = NO_FUNDS, *, times: int | None = 1) -> Fault:
    return inject(customer, FaultKind.DECLINE, code=code, times=times)


def clear_faults(customer: str | None = None) -> None:
    faults = Fault.objects.all()
    (faults if customer is None else faults.filter(customer=customer)).delete()


def start_outage(kind: str = FaultKind.UNREACHABLE, *, code: str = "isp.unknow-error") -> Fault:
    """Makes every call from everyone meet this fault."""
    return inject("", kind, code=code, method="*", times=None)


def end_outage() -> None:
    clear_faults("")


@contextmanager
def picking_faults(picker: Picker) -> Iterator[None]:
    """In this process, asks `picker` about each call and notification with no stored fault."""
    pickers.append(picker)
    try:
        yield
    finally:
        pickers.remove(picker)


def behave(**switches: Any) -> Behaviour:
    """Sets switches of `Behaviour` for every process, and returns them all."""
    row = Switches.objects.first() or Switches()
    row.changed |= switches
    behaviour = Behaviour(**row.changed)
    row.save()
    return behaviour
