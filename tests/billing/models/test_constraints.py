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
from config.core.ids import new_id
from config.db.bulk import insert_all
from entitlements.models import Grant


def clone(rows, **changed):
    row = rows.get()
    vars(row).update({"id": new_id("copy"), **changed})
    insert_all([row])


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
    "periods_never_overlap": lambda: clone(
        the_paid_bill(), number="N", period_start=the_paid_bill().get().period_end - timedelta(1)
    ),
    "one_live_subscription_a_group": lambda: clone(Subscription.objects.filter(customer="c1")),
    "agreement_serves_once": lambda: clone(
        Agreement.objects.all(), external_no="N", subscription_id=None
    ),
    "one_open_attempt": lambda: clone(the_open_attempt(), order_no="N", attempt_no=2),
    "one_payment_a_bill": lambda: clone(
        Attempt.objects.filter(status="succeeded"), order_no="N", attempt_no=2, trade_no="T"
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
    for reason, act in FORBIDDEN.items():
        with pytest.raises(DatabaseError, match=reason), transaction.atomic():
            act()


def switch_a_trigger_off():
    connection.check_constraints()
    pgtrigger.disable("billing.Bill:frozen")


DAMAGE = [
    (2, lambda: Bill.objects.filter(status="processing").update(status="init")),
    (4, switch_a_trigger_off),
    (5, lambda: clone(Grant.objects.filter(source=the_paid_bill().get().id), key="again")),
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
