from billing.models.agreement import Agreement, AgreementStatus, AgreementTask
from billing.models.attempt import Attempt, AttemptStatus, Proof, Step, Trigger
from billing.models.bill import Bill, BillKind, BillStatus
from billing.models.case import Case, CaseKind, CaseNote, CaseStatus
from billing.models.channel_state import ChannelState
from billing.models.customer import Customer
from billing.models.error_code import ErrorCode, FailureClass
from billing.models.history import History
from billing.models.imported import ImportedRow
from billing.models.message import ChannelMessage
from billing.models.pause import Pause, PauseCause, PauseScope
from billing.models.plan import Interval, Plan
from billing.models.policy import CollectionPolicy
from billing.models.reconciliation import (
    Difference,
    MonthlyClose,
    ReconciliationRun,
    RunSource,
    Sighting,
    StatementDay,
)
from billing.models.refund import Refund, RefundCause, RefundStatus
from billing.models.subscription import Hold, Origin, Subscription, SubscriptionStatus
from billing.models.tax_invoice import TaxInvoice, TaxInvoiceStatus

__all__ = [
    "Agreement",
    "AgreementStatus",
    "AgreementTask",
    "Attempt",
    "AttemptStatus",
    "Bill",
    "BillKind",
    "BillStatus",
    "Case",
    "CaseKind",
    "CaseNote",
    "CaseStatus",
    "ChannelMessage",
    "ChannelState",
    "CollectionPolicy",
    "Customer",
    "Difference",
    "ErrorCode",
    "FailureClass",
    "History",
    "Hold",
    "ImportedRow",
    "Interval",
    "MonthlyClose",
    "Origin",
    "Pause",
    "PauseCause",
    "PauseScope",
    "Plan",
    "Proof",
    "ReconciliationRun",
    "Refund",
    "RefundCause",
    "RefundStatus",
    "RunSource",
    "Sighting",
    "StatementDay",
    "Step",
    "Subscription",
    "SubscriptionStatus",
    "TaxInvoice",
    "TaxInvoiceStatus",
    "Trigger",
]
