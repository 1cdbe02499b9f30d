from billing.models.agent import Agent, AgentPause, AgentStatus
from billing.models.agreement import Agreement, AgreementStatus, AgreementTask
from billing.models.attempt import Attempt, AttemptStatus, Proof, Step, Trigger
from billing.models.bill import Bill, BillKind, BillStatus
from billing.models.case import Case, CaseKind, CaseNote, CaseStatus
from billing.models.channel import ChannelName, ClientType
from billing.models.channel_state import ChannelState
from billing.models.console import ApprovalKind, ApprovalStatus, BulkJob, BulkKind, RefundApproval
from billing.models.credit import CreditEntry, CreditLot, CreditMove
from billing.models.customer import Customer
from billing.models.error_code import ErrorCode, FailureClass
from billing.models.history import History
from billing.models.imported import ImportedRow
from billing.models.mandate import ManagedPayer, ManagedPrice, Mandate, MandateStatus
from billing.models.message import ChannelMessage, MessageResult
from billing.models.metering import MeteredPeriod, SpendingCap, UsagePrice
from billing.models.pack import Pack, TopUp
from billing.models.paid_request import PaidRequest, PaidRequestStatus
from billing.models.pause import Pause, PauseCause, PauseScope
from billing.models.plan import Interval, Plan
from billing.models.policy import CollectionPolicy
from billing.models.purchase import Purchase, PurchaseStatus
from billing.models.recheck import Recheck
from billing.models.reconciliation import (
    Difference,
    MonthlyClose,
    ReconciliationRun,
    RunSource,
    StatementDay,
    StatementEntry,
)
from billing.models.refund import Refund, RefundCause, RefundStatus
from billing.models.subscription import Hold, Origin, Subscription, SubscriptionStatus
from billing.models.tax_invoice import TaxInvoice, TaxInvoiceStatus

__all__ = [
    "Agent",
    "AgentPause",
    "AgentStatus",
    "Agreement",
    "AgreementStatus",
    "AgreementTask",
    "ApprovalKind",
    "ApprovalStatus",
    "Attempt",
    "AttemptStatus",
    "Bill",
    "BillKind",
    "BillStatus",
    "BulkJob",
    "BulkKind",
    "Case",
    "CaseKind",
    "CaseNote",
    "CaseStatus",
    "ChannelMessage",
    "ChannelName",
    "ChannelState",
    "ClientType",
    "CollectionPolicy",
    "CreditEntry",
    "CreditLot",
    "CreditMove",
    "Customer",
    "Difference",
    "ErrorCode",
    "FailureClass",
    "History",
    "Hold",
    "ImportedRow",
    "Interval",
    "ManagedPayer",
    "ManagedPrice",
    "Mandate",
    "MandateStatus",
    "MessageResult",
    "MeteredPeriod",
    "MonthlyClose",
    "Origin",
    "Pack",
    "PaidRequest",
    "PaidRequestStatus",
    "Pause",
    "PauseCause",
    "PauseScope",
    "Plan",
    "Proof",
    "Purchase",
    "PurchaseStatus",
    "Recheck",
    "ReconciliationRun",
    "Refund",
    "RefundApproval",
    "RefundCause",
    "RefundStatus",
    "RunSource",
    "SpendingCap",
    "StatementDay",
    "StatementEntry",
    "Step",
    "Subscription",
    "SubscriptionStatus",
    "TaxInvoice",
    "TaxInvoiceStatus",
    "TopUp",
    "Trigger",
    "UsagePrice",
]
