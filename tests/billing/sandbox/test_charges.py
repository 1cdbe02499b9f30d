from datetime import date, datetime

import pytest

from billing.sandbox import controls
from config.core import clock
from tests.billing.sandbox.merchant import call, charge, charge_fields, send, status, verified

pytestmark = pytest.mark.usefixtures("agreement")
SOON = "2027-01-10 14:15:00"


def test_a_charge_moves_money_once_and_advances_the_plan():
    reply = call("trade.pay", **charge_fields())
    assert (reply["total_amount"], reply["gmt_payment"]) == ("50.00", "2027-01-10 14:00:00")
    assert "trade_status" not in reply
    assert charge() == "ACQ.TRADE_HAS_SUCCESS"
    assert charge("B1A2") == "ACQ.CYCLE_PAY_DATE_NOT_MATCH"
    assert controls.money("c1").paid == 5000
    assert call("user.agreement.query", agreement_no="AG1")["next_deduct_time"] == "2027-02-12"


@pytest.mark.parametrize(
    ("moment", "taken"),
    [
        ("01-06T21:59", False),
        ("01-07T06:59", False),
        ("01-07T07:00", True),
        ("01-12T21:59", True),
        ("01-12T22:00", False),
        ("01-13T09:00", False),
    ],
)
def test_charges_are_taken_in_the_window_and_its_hours(moment, taken):
    clock.set_test_clock(datetime.fromisoformat(f"2027-{moment}+08:00"))
    assert charge() == ("10000" if taken else "ACQ.CYCLE_PAY_DATE_NOT_MATCH")


@pytest.mark.parametrize(
    ("change", "amount", "code"),
    [
        ({}, "50.01", "ACQ.CYCLE_PAY_SINGLE_FEE_EXCEED"),
        ({"ceiling": 20000}, "100.01", "ACQ.CYCLE_PAY_SINGLE_FEE_EXCEED"),
        ({"amount_left": 4999}, "50.00", "ACQ.CYCLE_PAY_TOTAL_FEE_EXCEED"),
        ({"payments_left": 0}, "50.00", "ACQ.CYCLE_PAY_TOTAL_TIMES_EXCEED"),
        ({"status": "TEMP"}, "50.00", "ACQ.AGREEMENT_STATUS_NOT_NORMAL"),
        ({}, "50.001", "ACQ.INVALID_PARAMETER"),
        ({}, "0.00", "ACQ.INVALID_PARAMETER"),
    ],
)
def test_a_charge_outside_the_signed_terms_moves_nothing(change, amount, code):
    controls.change_agreement("AG1", **change)
    assert charge(amount=amount) == code
    assert not controls.trades()


def test_a_refused_trade_stays_payable_until_closed():
    controls.decline("c1")
    assert charge() == "ACQ.BUYER_BALANCE_NOT_ENOUGH"
    assert status() == "WAIT_BUYER_PAY"
    assert charge(amount="49.00") == "ACQ.CONTEXT_INCONSISTENT"
    assert call("trade.close", out_trade_no="B1A1")["code"] == "10000"
    assert charge() == "ACQ.TRADE_HAS_CLOSE"
    assert call("trade.close", out_trade_no="B1A1")["sub_code"] == "ACQ.TRADE_STATUS_ERROR"


def test_a_refused_trade_left_open_becomes_a_counted_double_charge():
    controls.decline("c1")
    charge()
    assert charge("B1A2") == "10000"
    controls.pay_trade("B1A1")
    assert controls.money().double_charges == controls.money().unreturned_double_charges == 1
    controls.refund_in_console("B1A1")
    money = controls.money()
    assert money.double_charges == 1
    assert money.unreturned_double_charges == 0
    assert money.net == 5000


def test_a_refusal_can_leave_no_trade():
    controls.behave(refusal_leaves_trade=False)
    controls.decline("c1")
    charge()
    assert call("trade.close", out_trade_no="B1A1")["sub_code"] == "ACQ.TRADE_NOT_EXIST"


def test_an_unpaid_trade_closes_at_its_expiry(wait):
    controls.decline("c1")
    charge(time_expire=SOON)
    wait(minutes=15)
    assert status() == "TRADE_CLOSED"
    assert charge("B1A2", time_expire=SOON) == "ACQ.NOW_TIME_AFTER_EXPIRE_TIME_ERROR"


def test_success_can_be_replayed():
    controls.behave(replays_success=True)
    assert [charge(), charge()] == ["10000", "10000"]
    assert controls.money().payments == 1


def test_an_asynchronous_charge_is_only_accepted_at_first(wait):
    controls.behave(charges_asynchronously=True)
    assert call("trade.pay", **charge_fields())["async_payment_mode"] == "ASYNC_DELAY_PAY"
    assert status() == "WAIT_BUYER_PAY"
    wait(seconds=30)
    assert status() == "TRADE_SUCCESS"


@pytest.mark.parametrize(
    ("common", "code"),
    [
        ({"sign_type": "RSA"}, "isv.invalid-signature-type"),
        ({"sign": "AAAA"}, "isv.invalid-signature"),
        ({"timestamp": "2027-01-10T14:00:00Z"}, "isv.invalid-timestamp"),
        ({"biz_content": "{"}, "isv.illegal-json"),
    ],
)
def test_a_malformed_request_is_refused(common, code):
    assert verified(send("trade.pay", charge_fields(), **common).content)["sub_code"] == code


def test_an_unknown_application_gets_an_unsigned_refusal():
    body = send("trade.pay", charge_fields(), app_id="1").json()
    assert list(body) == ["alipay_trade_pay_response"]


class TestRefunds:
    def refund(self, amount, number):
        return call(
            "trade.refund", out_trade_no="B1A1", refund_amount=amount, out_request_no=number
        )

    def test_one_number_refunds_once(self):
        charge()
        assert [self.refund("20.00", "R1")["fund_change"] for _ in "12"] == ["Y", "N"]
        assert self.refund("21.00", "R1")["sub_code"] == "ACQ.DISCORDANT_REPEAT_REQUEST"
        assert self.refund("30.01", "R2")["sub_code"] == "ACQ.REASON_TRADE_REFUND_FEE_ERR"
        assert self.refund("30.00", "R2")["refund_fee"] == "50.00"
        assert status() == "TRADE_CLOSED"
        assert "send_pay_date" in call("trade.query", out_trade_no="B1A1")

    def test_a_query_confirms_only_a_refund_that_was_made(self):
        charge()
        self.refund("20.00", "R1")
        answers = [
            call("trade.fastpay.refund.query", out_trade_no="B1A1", out_request_no=number)
            for number in ("R1", "R2")
        ]
        assert [answer.get("refund_status") for answer in answers] == ["REFUND_SUCCESS", None]


class TestAgreements:
    def move(self, day):
        reply = call(
            "user.agreement.executionplan.modify", agreement_no="AG1", deduct_time=day, memo="x"
        )
        return reply.get("sub_code")

    def test_a_plan_moves_later_only_and_not_past_the_28th(self):
        assert self.move("2027-01-11") == self.move("2027-01-29") == "ILLEGAL_EXECUTION_TIME"
        assert self.move("2027-01-28") is None
        assert controls.agreement("AG1").due_date == date(2027, 1, 28)

    def test_an_unsigned_agreement_answers_with_errors(self):
        controls.unsign("AG1")
        assert charge() == "ACQ.AGREEMENT_NOT_EXIST"
        reply = call("user.agreement.query", agreement_no="AG1")
        assert reply["sub_code"] == "AGREEMENT_HAS_UNSIGNED"
        assert [message.topic for message in controls.notifications()] == ["dut_user_unsign"]

    def test_an_agreement_expires_without_a_notification(self):
        controls.expire_agreement("AG1")
        assert charge() == "ACQ.AGREEMENT_INVALID"
        assert not controls.notifications()
