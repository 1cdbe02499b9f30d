"""What can go wrong with one customer's renewal, and what they then do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from billing.sandbox import controls
from billing.sandbox.demo.stage import Stage
from billing.sandbox.models import Agreement, TradeStatus

UNPAID = ("retry_wait", "action_required", "failed")


@dataclass(frozen=True)
class Trouble:
    begin: Callable[[str], object]
    # Whether the customer pays by link when asked.
    pays_by_link: bool = False


def _fault(kind: str, *, times: int | None = 1, delay_seconds: int = 60) -> Callable[[str], object]:
    def begin(customer: str) -> None:
        controls.inject(customer, kind, times=times, delay_seconds=delay_seconds)

    return begin


def _decline(code: str, times: int | None = 1) -> Callable[[str], object]:
    return partial(controls.decline, code=code, times=times)


def _lose_every_word(customer: str) -> None:
    controls.inject(customer, "lose_reply")
    controls.inject(customer, "drop_notification")


def _unsign(customer: str) -> None:
    controls.unsign(Agreement.objects.get(customer=customer).pk)


def pay_by_link(stage: Stage, customer: str) -> None:
    controls.clear_faults(customer)
    for bill in stage.get("/bills", customer=customer)["data"]:
        if bill["status"] in UNPAID:
            offer = stage.post(f"/bills/{bill['id']}/pay")
            if offer["result"] == "pay":
                stage.post("/test/cashier", url=offer["url"])


def close_waiting_trades(customer: str) -> None:
    for trade in controls.trades(customer).filter(status=TradeStatus.WAITING):
        controls.close_trade(trade.order_no)


NO_FUNDS = "ACQ.BUYER_BALANCE_NOT_ENOUGH"
# Tideover or the customer puts these right.
PASSING = [
    Trouble(_lose_every_word),
    Trouble(_fault("lose_request")),
    Trouble(_fault("deliver_late")),
    Trouble(_fault("bad_signature")),
    Trouble(_fault("pending")),
    Trouble(_fault("repeat_notification")),
    Trouble(_fault("unreachable")),
    Trouble(_decline("ACQ.PAYMENT_FAIL")),
    Trouble(_decline(NO_FUNDS)),
    Trouble(_decline("ACQ.BUYER_BANKCARD_BALANCE_NOT_ENOUGH")),
    Trouble(_decline(NO_FUNDS, None), pays_by_link=True),
    Trouble(_decline("ACQ.CYCLE_PAY_DATE_NOT_MATCH"), pays_by_link=True),
    Trouble(_decline("ACQ.MERCHANT_STATUS_NOT_NORMAL")),
    Trouble(_unsign, pays_by_link=True),
]
# These are still waiting for someone when the demo opens.
LASTING = [
    Trouble(_decline(NO_FUNDS, None)),
    Trouble(_decline("ACQ.AGREEMENT_INVALID")),
    Trouble(_decline("ACQ.PAYMENT_REQUEST_HAS_RISK")),
    Trouble(_decline("ACQ.EXIST_FORBIDDEN_WORD")),
    Trouble(_decline("ACQ.A_CODE_NOBODY_LISTED")),
]
