from datetime import date

import pytest

from billing.sandbox import controls
from tests.billing.sandbox.merchant import (
    call,
    charge,
    charge_fields,
    link,
    order,
    status,
    verified,
)

pytestmark = pytest.mark.usefixtures("now")
PLAN = {"period_type": "MONTH", "period": 1, "execute_time": "2027-02-10", "single_amount": "50"}
TERMS = {
    "product_code": "GENERAL_WITHHOLDING",
    "personal_product_code": "CYCLE_PAY_AUTH_P",
    "sign_scene": "INDUSTRY|DIGITAL_MEDIA",
    "external_agreement_no": "X1",
    "access_params": {"channel": "ALIPAYAPP"},
    "period_rule_params": PLAN,
}


def pay_and_sign(terms=TERMS, **common):
    fields = order(agreement_sign_params=terms, time_expire="2027-01-10 14:10:00")
    return link("trade.app.pay", fields, **common)


def is_signed():
    return call("user.agreement.query", external_agreement_no="X1").get("status") == "NORMAL"


@pytest.mark.parametrize(
    ("action", "trade", "signed"),
    [
        ("confirm", "TRADE_SUCCESS", True),
        ("pay-only", "TRADE_SUCCESS", False),
        ("sign-only", "ACQ.TRADE_NOT_EXIST", True),
        ("leave", "WAIT_BUYER_PAY", False),
    ],
)
def test_each_button_of_the_page_does_what_it_says(client, action, trade, signed):
    page = client.get(pay_and_sign(return_url="https://shop.example/back"))
    assert f'id="{action}"' in page.text
    assert status() == "ACQ.TRADE_NOT_EXIST"
    done = client.post(page.context["link"], {"action": action})
    assert 'href="https://shop.example/back"' in done.text
    assert (status(), is_signed()) == (trade, signed)


def test_the_first_payment_does_not_advance_the_plan():
    url = pay_and_sign()
    controls.pay_link(url)
    assert controls.sign_link(url).due_date == date(2027, 2, 10)


def test_a_link_is_paid_once_and_not_after_its_expiry(client, wait):
    paid, late = (
        pay_and_sign(),
        link("trade.wap.pay", order("B2A1", time_expire="2027-01-10 14:10")),
    )
    controls.pay_link(paid)
    wait(minutes=10)
    assert "ACQ.TRADE_HAS_SUCCESS" in client.get(paid).text
    assert "ACQ.NOW_TIME_AFTER_EXPIRE_TIME_ERROR" in client.get(late).text
    controls.behave(honours_expiry=False)
    assert controls.pay_link(late).paid_at


def test_an_altered_link_is_refused_and_its_text_stays_text(client):
    assert "isv.invalid-signature" in client.get(pay_and_sign().replace("50.00", "0.01")).text
    page = client.get(link("trade.page.pay", order(subject="<script>")))
    assert "&lt;script&gt;" in page.text


@pytest.mark.parametrize(
    "wrong", [{"execute_time": "2027-01-29"}, {"period_type": "DAY", "period": 6}, {"period": "x"}]
)
def test_terms_that_alipay_forbids_cannot_be_signed(wrong):
    with pytest.raises(controls.Refusal, match=list(wrong)[-1]):
        controls.pay_link(pay_and_sign({**TERMS, "period_rule_params": PLAN | wrong}))
    assert not controls.trades()


def test_the_gateway_answers_over_http(client, agreement):
    controls.inject("c1", "lose_reply")
    url = link("trade.pay", charge_fields())
    assert client.post(url, b"", "application/x-www-form-urlencoded").status_code == 504
    assert verified(client.get(url).content)["sub_code"] == "ACQ.TRADE_HAS_SUCCESS"


class TestAutoTopUp:
    @pytest.fixture
    def number(self):
        rule = {"specified_pay_amount": "20.00", "specified_month_limit_amount": "40.00"}
        terms = {
            **TERMS,
            "personal_product_code": "GENERAL_WITHHOLDING_P",
            "specified_deduct_rule_params": rule,
        }
        return controls.sign_link(link("user.agreement.page.sign", terms)).agreement_no

    def permit(self, number, request_no):
        fields = {"agreement_no": number, "out_request_no": request_no, "total_amount": "20.00"}
        reply = call("user.agreement.permission.create", **fields)
        return {"deduct_permission": reply["deduct_permission"]}

    def test_each_charge_needs_its_own_notice_and_the_signed_amount(self, number):
        permission = self.permit(number, "N1")
        assert charge("T1", "20.00", number) == "ACQ.INVALID_PARAMETER"
        assert charge("T1", "19.00", number, terms=permission) == "ACQ.INVALID_PARAMETER"
        assert charge("T1", "20.00", number, terms=permission) == "10000"
        assert charge("T2", "20.00", number, terms=permission) == "ACQ.INVALID_PARAMETER"

    def test_the_monthly_limit_holds(self, number):
        codes = [charge(f"T{n}", "20.00", number, terms=self.permit(number, n)) for n in "123"]
        assert codes == ["10000", "10000", "ACQ.BUYER_PAYMENT_AMOUNT_MONTH_LIMIT_ERROR"]
