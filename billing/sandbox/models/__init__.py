"""The simulated gateway's own records. None refers to billing's."""

from billing.sandbox.models.agreement import Agreement, AgreementStatus, Permission
from billing.sandbox.models.aipay import (
    Action,
    BatchRefund,
    Delegation,
    Entry,
    Order,
    Subscription,
    SubscriptionStatus,
)
from billing.sandbox.models.fault import Fault, FaultKind, LateCall, Switches
from billing.sandbox.models.message import Message
from billing.sandbox.models.trade import Refund, Trade, TradeStatus

__all__ = [
    "Action",
    "Agreement",
    "AgreementStatus",
    "BatchRefund",
    "Delegation",
    "Entry",
    "Fault",
    "FaultKind",
    "LateCall",
    "Message",
    "Order",
    "Permission",
    "Refund",
    "Subscription",
    "SubscriptionStatus",
    "Switches",
    "Trade",
    "TradeStatus",
]
