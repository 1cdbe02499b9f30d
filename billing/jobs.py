"""Billing's sweeps, in the order that lets one round carry a renewal furthest."""

from dataclasses import replace
from datetime import datetime

from django.db.models import Exists

from billing import bulk_jobs as bulk
from billing.collection.agreements import run_agreement_tasks
from billing.collection.bills import close_expired_bills
from billing.collection.charge import charge_due, scheduled_bills
from billing.collection.pauses import is_restoring, probe_paused_channels
from billing.collection.prepare import prepare_due
from billing.collection.refund_calls import send_due_refunds
from billing.collection.resolve import resolve_due
from billing.fulfilment.fulfil import fulfil_due_bills
from billing.models import (
    Agreement,
    Attempt,
    Bill,
    BulkJob,
    Mandate,
    PaidRequest,
    Pause,
    Purchase,
    Recheck,
    Refund,
    StatementDay,
    Subscription,
    TopUp,
)
from billing.paid_requests.confirmation import sync_due_requests
from billing.purchases.credit import expire_credit, expiring_lots
from billing.purchases.funding import lapse_due_purchases
from billing.purchases.top_up import low_balances, sync_due_top_ups, top_up_low_balances
from billing.purchases.usage_bills import bill_due_usage
from billing.reconciliation import daily
from billing.reconciliation.restore import recheck_due
from billing.subscriptions.due import issue_due_renewals, sync_due_subscriptions
from billing.subscriptions.managed.sync import sync_due_mandates
from config.jobs.glances import any_of
from config.jobs.queues import Queue
from config.jobs.sweeps import Sweep, earliest
from entitlements.overage import unbilled_overage

ANY_CHARGE = earliest(Bill.objects.all(), "next_retry_at")


def next_charge() -> datetime | None:
    return earliest(scheduled_bills(), "next_retry_at")()


def charge(now: datetime) -> int:
    return prepare_due(scheduled_bills(), now) + charge_due(now)


def unless_restoring(sweep: Sweep) -> Sweep:
    return replace(sweep, run=lambda now: 0 if is_restoring() else sweep.run(now))


COLLECTION = [
    Sweep("probes", probe_paused_channels, earliest(Pause.objects.all(), "probe_at")),
    Sweep("agreements", run_agreement_tasks, earliest(Agreement.objects.all(), "next_action_at")),
    Sweep("mandates", sync_due_mandates, earliest(Mandate.objects.all(), "next_action_at")),
    Sweep(
        "subscriptions",
        sync_due_subscriptions,
        earliest(Subscription.objects.all(), "next_action_at"),
    ),
    Sweep("renewals", issue_due_renewals, earliest(Subscription.objects.all(), "renew_at")),
    Sweep("credit", expire_credit, earliest(expiring_lots(), "expires_at")),
    Sweep("usage bills", bill_due_usage, earliest(unbilled_overage(), "bill_due_at")),
    Sweep("top-ups", sync_due_top_ups, earliest(TopUp.objects.all(), "next_action_at")),
    Sweep("low balances", top_up_low_balances, earliest(low_balances(), "crossed_at")),
    Sweep("purchases", lapse_due_purchases, earliest(Purchase.objects.all(), "expires_at")),
    Sweep("charges", charge, next_charge, glances=(ANY_CHARGE,)),
    Sweep("attempts", resolve_due, earliest(Attempt.objects.all(), "next_action_at")),
    Sweep("refunds", send_due_refunds, earliest(Refund.objects.all(), "next_action_at")),
    Sweep("requests", sync_due_requests, earliest(PaidRequest.objects.all(), "next_action_at")),
    Sweep("expiries", close_expired_bills, earliest(Bill.objects.all(), "expires_at")),
    Sweep("fulfilment", fulfil_due_bills, earliest(Bill.objects.all(), "fulfilment_due_at")),
    Sweep(
        "reconcile",
        daily.reconcile_due_days,
        earliest(StatementDay.objects.all(), "next_action_at"),
        Queue.BACKGROUND,
        (any_of(Attempt.objects.filter(~Exists(StatementDay.objects.all()))),),
    ),
    Sweep(
        "bulk_jobs",
        bulk.work_on_bulk_jobs,
        earliest(BulkJob.objects.all(), "next_action_at"),
        Queue.BACKGROUND,
    ),
]
SWEEPS = [
    Sweep("rechecks", recheck_due, earliest(Recheck.objects.all(), "due_at")),
    *map(unless_restoring, COLLECTION),
]
