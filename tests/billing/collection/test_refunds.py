import pytest

from billing.models import Refund
from billing.sandbox import controls
from config.jobs import inline

REFUND = "alipay.trade.refund"


@pytest.fixture
def paid(shop):
    shop.start()
    shop.pay_by_link(sign=True)
    return shop


def refund(shop, expect=201, **body):
    return shop.post("refunds", expect, bill=shop.bill().id, reason="Asked for.", **body)


def test_a_full_refund_withdraws_the_unused_grant(paid):
    refund(paid)
    assert (paid.bill().status, paid.tokens()) == ("refunding", 1000)
    inline.run_due()
    assert paid.bill().status == "refunded"
    assert paid.tokens() == 0
    assert paid.net() == 0
    assert paid.notices()[-1] == "refund"


def test_partial_refunds_have_their_own_numbers_and_leave_the_bill_paid(paid):
    numbers = {refund(paid, amount=amount)["refund_no"] for amount in (1000, 1000)}
    inline.run_due()
    assert (len(numbers), paid.net()) == (2, 3000)
    assert paid.bill().status == "success"
    assert paid.bill().refunded_amount == 2000
    assert paid.tokens() == 1000


def test_pending_refunds_count_against_what_is_left(paid):
    refund(paid, amount=3000)
    error = refund(paid, 400, amount=2001)["error"]
    assert (error["code"], error["refundable"]) == ("refund_exceeds_payment", 2000)
    assert refund(paid)["amount"] == 2000
    assert refund(paid, 409)["error"]["code"] == "nothing_to_refund"


@pytest.mark.parametrize("fault", ["lose_reply", "lose_request", "deliver_late", "garbled"])
def test_an_unknown_refund_is_queried_and_happens_once(paid, fault):
    controls.behave(notifies=False)
    controls.inject("c1", fault, method=REFUND)
    refund(paid, amount=1000)
    inline.run_due()
    assert Refund.objects.get().status == "unknown"
    paid.wait(hours=1)
    assert (Refund.objects.get().status, paid.net()) == ("succeeded", 4000)


def test_a_refused_refund_opens_a_case_and_can_be_asked_for_again(paid):
    controls.inject("c1", "decline", code="ACQ.TRADE_HAS_FINISHED", method=REFUND)
    refund(paid)
    inline.run_due()
    assert paid.bill().status == "success"
    assert paid.cases() == ["refund_failed"]
    assert paid.tokens() == 1000

    refund(paid)
    inline.run_due()
    assert paid.bill().status == "refunded"
    assert paid.cases() == []
    assert paid.net() == 0


def test_a_refund_that_waits_for_our_balance_becomes_a_case_and_goes_through(paid):
    code = "ACQ.SELLER_BALANCE_NOT_ENOUGH"
    controls.inject("c1", "decline", code=code, method=REFUND, times=None)
    refund(paid)
    paid.wait(hours=2)
    assert paid.cases() == ["refund_stuck"]
    controls.clear_faults()
    paid.wait(hours=1)
    assert (paid.cases(), paid.net()) == ([], 0)


def test_a_refund_made_in_alipays_console_is_recorded(paid):
    controls.refund_in_console(paid.attempts()[0].order_no, 1500)
    inline.run_due()
    recorded = Refund.objects.get()
    assert recorded.cause == "channel"
    assert recorded.amount == 1500
    assert recorded.status == "succeeded"


def test_ours_crossing_one_made_in_the_console_refunds_once(paid):
    refund(paid)
    controls.refund_in_console(paid.attempts()[0].order_no)
    paid.wait(hours=1)
    assert paid.bill().status == "refunded"
    assert controls.money("c1").refunded == 5000
    assert paid.cases() == []


def test_a_repeated_key_refunds_once_and_another_amount_under_it_is_refused(paid):
    def send(amount):
        body = {"bill": paid.bill().id, "reason": "r", "amount": amount}
        return paid.api.post("/api/v1/refunds", body, HTTP_IDEMPOTENCY_KEY="K")

    first, again, other = send(100), send(100), send(200)
    assert first.json() == again.json()
    assert (other.status_code, other.json()["error"]["code"]) == (409, "idempotency_conflict")
    assert Refund.objects.count() == 1
