"""The simulated gateway's own records. None refers to billing's."""

from billing.sandbox.models.agreement import Agreement, AgreementStatus, Permission
from billing.sandbox.models.fault import Fault, FaultKind, LateCall, Switches
from billing.sandbox.models.message import Message
from billing.sandbox.models.trade import Refund, Trade, TradeStatus

__all__ = [
    "Agreement",
    "AgreementStatus",
    "Fault",
    "FaultKind",
    "LateCall",
    "Message",
    "Permission",
    "Refund",
    "Switches",
    "Trade",
    "TradeStatus",
]
