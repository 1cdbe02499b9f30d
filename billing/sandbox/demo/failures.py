"""The ways in which a demo renewal fails, and what its customer then does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from billing.sandbox import controls
from billing.sandbox.demo.scenario import Scenario
from billing.sandbox.models import Agreement, TradeStatus

UNPAID = ("retry_wait", "action_required", "failed")


@dataclass(frozen=True)
class Failure:
    begin: Callable[[str], object]
    # Whether the customer pays by link when asked.
    pays_by_link: bool = False


def _fault(kind: str, *, times: int | None = 1, delay_seconds: int = 60) -> Callable[[str], object]:
    def begin(customer: str) -> None:
        controls.inject(customer, kind, times=times, delay_seconds=delay_seconds)

    return begin


def _decline(code: str, times: int | None = 1) -> Callable[[str], object]:
    return partial(controls.decline, code=code, times=times)


def _lose_reply_and_notification(customer: str) -> None:
    controls.inject(customer, "lose_reply")
    controls.inject(customer, "drop_notification")


def _unsign(customer: str) -> None:
    controls.unsign(Agreement.objects.get(customer=customer).pk)


def pay_by_link(scenario: Scenario, customer: str) -> None:
    controls.clear_faults(customer)
    for bill in scenario.get("/bills", customer=customer)["data"]:
        if bill["status"] in UNPAID:
            offer = scenario.post(f"/bills/{bill['id']}/pay")
            if offer["result"] == "pay":
                scenario.post("/test/cashier", url=offer["url"])


def close_waiting_trades(customer: str) -> None:
    for trade in controls.trades(customer).filter(status=TradeStatus.WAITING):
        controls.close_trade(trade.order_no)


NO_FUNDS = "ACQ.BUYER_BALANCE_NOT_ENOUGH"
# Tideover or the customer recovers from these.
RECOVERED = [
    Failure(_lose_reply_and_notification),
    Failure(_fault("lose_request")),
    Failure(_fault("deliver_late")),
    Failure(_fault("bad_signature")),
    Failure(_fault("pending")),
    Failure(_fault("repeat_notification")),
    Failure(_fault("unreachable")),
    Failure(_decline("ACQ.PAYMENT_FAIL")),
    Failure(_decline(NO_FUNDS)),
    Failure(_decline("ACQ.BUYER_BANKCARD_BALANCE_NOT_ENOUGH")),
    Failure(_decline(NO_FUNDS, None), pays_by_link=True),
    Failure(_decline("ACQ.CYCLE_PAY_DATE_NOT_MATCH"), pays_by_link=True),
    Failure(_decline("ACQ.MERCHANT_STATUS_NOT_NORMAL")),
    Failure(_unsign, pays_by_link=True),
]
# These are still waiting for someone when the demo opens.
UNRESOLVED = [
    Failure(_decline(NO_FUNDS, None)),
    Failure(_decline("ACQ.AGREEMENT_INVALID")),
    Failure(_decline("ACQ.PAYMENT_REQUEST_HAS_RISK")),
    Failure(_decline("ACQ.EXIST_FORBIDDEN_WORD")),
    Failure(_decline("ACQ.A_CODE_NOBODY_LISTED")),
]
