"""Drives the simulated gateway from tests, the drill, the demo and the console."""

from billing.sandbox.controls.aipay import (
    cancel_delegations,
    is_fulfilled,
    managed_subscription,
    pay_challenge,
    pay_overdue,
    refund_as_penalty,
    unsign_managed,
)
from billing.sandbox.controls.business_time import move_clock
from billing.sandbox.controls.faults import (
    behave,
    clear_faults,
    decline,
    end_outage,
    inject,
    picking_faults,
    start_outage,
)
from billing.sandbox.controls.people import (
    add_agreement,
    agreement,
    change_agreement,
    close_trade,
    expire_agreement,
    open_link,
    pay_link,
    pay_trade,
    refund_in_console,
    sign_link,
    take_payment,
    unsign,
)
from billing.sandbox.controls.records import (
    Money,
    money,
    notification_body,
    notifications,
    payments,
    trades,
)
from billing.sandbox.gateway.call import Refusal
from billing.sandbox.gateway.delivery import deliver
from billing.sandbox.gateway.faults import Occasion
from billing.sandbox.gateway.statements import statement_csv, statement_zip
from billing.sandbox.models import Fault, FaultKind

__all__ = [
    "Fault",
    "FaultKind",
    "Money",
    "Occasion",
    "Refusal",
    "add_agreement",
    "agreement",
    "behave",
    "cancel_delegations",
    "change_agreement",
    "clear_faults",
    "close_trade",
    "decline",
    "deliver",
    "end_outage",
    "expire_agreement",
    "inject",
    "is_fulfilled",
    "managed_subscription",
    "money",
    "move_clock",
    "notification_body",
    "notifications",
    "open_link",
    "pay_challenge",
    "pay_link",
    "pay_overdue",
    "pay_trade",
    "payments",
    "picking_faults",
    "refund_as_penalty",
    "refund_in_console",
    "sign_link",
    "start_outage",
    "statement_csv",
    "statement_zip",
    "take_payment",
    "trades",
    "unsign",
    "unsign_managed",
]
