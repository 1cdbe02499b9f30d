"""PostgreSQL keeps the promises even against code that goes round the operations."""

from datetime import timedelta
from io import StringIO

import pgtrigger
import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction
from django.db.models import F

from billing.models import Agreement, Attempt, Bill, ChannelMessage, History, Subscription
from billing.reconciliation.invariants import find_breaches
from billing.sandbox import controls
from tests.factories import (
    AgreementFactory,
    AttemptFactory,
    BillFactory,
    GrantFactory,
    SubscriptionFactory,
)


def the_open_attempt():
    return Attempt.objects.filter(status="processing")


def the_paid_bill():
    return Bill.objects.filter(status="success")


@pytest.fixture
def busy(shop):
    """One paid renewal, and one unpaid with a link open."""
    shop.adopt("c1")
    shop.adopt("c2", agreement=False)
    shop.until("02-09 00:00")
    shop.pay("c2")
    return shop


FORBIDDEN = {
    "periods_never_overlap": lambda: BillFactory(
        subscription=the_paid_bill().get().subscription,
        period_start=the_paid_bill().get().period_end - timedelta(days=1),
    ),
    "one_live_subscription_a_group": lambda: SubscriptionFactory(customer__id="c1"),
    "agreement_serves_once": lambda: AgreementFactory(
        agreement_no=Agreement.objects.get().agreement_no
    ),
    "one_open_attempt": lambda: AttemptFactory(bill=the_open_attempt().get().bill, attempt_no=2),
    "one_payment_a_bill": lambda: AttemptFactory(
        succeeded=True, bill=the_paid_bill().get(), attempt_no=2
    ),
    "failure_needs_proof": lambda: the_open_attempt().update(status="failed"),
    "open_attempt_has_a_next_step": lambda: the_open_attempt().update(next_action_at=None),
    "refunds_within_payment": lambda: Attempt.objects.update(refunds_committed=5001),
    "bill_times_match_status": lambda: the_paid_bill().update(status="init"),
    "update rows from billing_bill": lambda: Bill.objects.update(amount=F("amount") + 1),
    "update rows from billing_attempt": lambda: Attempt.objects.update(subject="other"),
    "rows from billing_attempt": lambda: Attempt.objects.update(status="failed", proof="closed"),
    "rows from billing_history": lambda: History.objects.update(actor="nobody"),
    "rows from billing_channelmessage": lambda: ChannelMessage.objects.all().delete(),
}


def test_what_would_break_a_promise_is_refused(busy):
    for reason, change in FORBIDDEN.items():
        with pytest.raises(DatabaseError, match=reason), transaction.atomic():
            change()


def switch_a_trigger_off():
    connection.check_constraints()
    pgtrigger.disable("billing.Bill:frozen")


DAMAGE = [
    (2, lambda: Bill.objects.filter(status="processing").update(status="init")),
    (4, switch_a_trigger_off),
    (5, lambda: GrantFactory(account__id="c1", source=the_paid_bill().get().id)),
    (6, lambda: Attempt.objects.filter(status="succeeded").update(refunds_committed=1)),
    (7, lambda: the_paid_bill().update(status="failed", paid_at=None)),
    (8, lambda: the_paid_bill().update(noticed_at=None)),
    (10, lambda: Subscription.objects.update(next_action_at=None, renew_at=None)),
    (11, lambda: Subscription.objects.update(status="past_due")),
]


def test_verify_names_each_broken_promise_and_fails(busy):
    output = StringIO()
    call_command("verify", stdout=output)
    assert (output.getvalue(), controls.money().payments) == ("All promises hold.\n", 1)

    for promise, damage in DAMAGE:
        with transaction.atomic():
            damage()
            assert promise in {breach.promise for breach in find_breaches()}
            with pytest.raises(CommandError):
                call_command("verify", stdout=output)
            transaction.set_rollback(True)
