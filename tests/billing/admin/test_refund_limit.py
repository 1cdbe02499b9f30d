from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from billing.models import Refund, RefundApproval
from config.jobs import inline
from notifications.models import Alert
from tests.billing.admin import scenes
from tests.billing.admin.desk import Desk


@pytest.fixture
def bill(shop, settings):
    """¥50 is paid for a period that has not begun, and the limit is ¥30."""
    settings.REFUND_APPROVAL_ABOVE = 3000
    return scenes.paid(shop)


def refunded(shop):
    inline.run_due()
    return sum(Refund.objects.filter(status="succeeded").values_list("amount", flat=True))


def test_a_large_refund_waits_for_someone_else_in_finance(shop, bill, finance):
    finance.do(bill, "refund", amount="40")
    request = RefundApproval.objects.get()
    finance.post(request, "approve")
    assert (refunded(shop), shop.bill().status) == (0, "success")
    assert Alert.objects.filter(key=request.id).exists()
    assert "Sent for approval, with nothing refunded yet" in finance.read(bill)

    second = Desk("finance", "second")
    second.do(request, "approve")
    second.post(request, "approve")

    assert (refunded(shop), shop.net()) == (4000, 1000)


def test_splitting_does_not_avoid_the_limit_even_weeks_apart(shop, bill, support, finance):
    support.do(bill, "refund", amount="30")
    assert refunded(shop) == 3000
    shop.until("03-20 12:00")
    finance.do(bill, "refund", amount="0.01")
    assert (refunded(shop), RefundApproval.objects.get().amount) == (3000, 1)


@pytest.mark.django_db(transaction=True)
def test_nor_does_asking_at_the_same_moment(shop, bill):
    def refund(desk):
        desk.post(bill, "refund", amount="20")
        connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(refund, [Desk("support", name) for name in ("one", "two")]))
    assert (refunded(shop), RefundApproval.objects.count()) == (2000, 1)


def test_nor_does_spreading_it_over_a_customers_bills(shop, bill, support):
    shop.until("03-08 22:00")
    support.do(bill, "refund", amount="20")
    support.do(shop.bill(), "refund", amount="20")
    assert refunded(shop) == 2000


@pytest.mark.parametrize("action", ["refund_and_cancel", "cancel"])
def test_nor_does_cancelling(shop, bill, support, finance, action):
    support.do(bill.subscription if action == "cancel" else bill, action, timing="cancel_now")
    assert (refunded(shop), shop.subscription().status) == (0, "active")

    finance.do(RefundApproval.objects.get(), "approve")

    assert (refunded(shop), shop.subscription().status) == (5000, "canceled")


def test_an_approval_never_refunds_more_than_was_asked(shop, bill, support, finance):
    support.do(bill, "refund_and_cancel")
    shop.until("03-08 22:00")
    request = RefundApproval.objects.get()

    assert "more than was asked" in finance.refusal(request, "approve")["__all__"]
    finance.do(request, "reject")

    assert (refunded(shop), shop.subscription().status) == (0, "active")


def test_a_request_is_not_queued_twice_and_its_asker_can_drop_it(bill, support):
    support.do(bill, "refund", amount="40")
    assert "already waiting" in support.refusal(bill, "refund", amount="40")["__all__"]
    support.do(RefundApproval.objects.get(), "reject")
    assert RefundApproval.objects.get().status == "rejected"
