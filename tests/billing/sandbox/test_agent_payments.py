import base64
import json

import pytest

from billing.sandbox import controls
from billing.sandbox.keys import SELLER_ID
from tests.billing.sandbox.merchant import call, link, order, signature

pytestmark = pytest.mark.usefixtures("now")


def challenge(**altered):
    terms = {
        "amount": "0.50",
        "currency": "CNY",
        "out_trade_no": "Q1",
        "pay_before": "2027-01-10T14:30:00+08:00",
        "resource_id": "/report",
    }
    seller = {"goods_name": "报告", "seller_id": SELLER_ID, "service_id": "api_mock_service_id"}
    protocol = {**terms, "seller_signature": signature(terms | seller), **altered}
    header = json.dumps({"protocol": protocol, "method": seller}).encode()
    return base64.urlsafe_b64encode(header).decode().rstrip("=")


def test_a_paid_challenge_gives_a_proof_that_verifies():
    proof = json.loads(base64.urlsafe_b64decode(controls.pay_challenge(challenge()) + "=="))
    reply = call("aipay.agent.payment.verify", **proof["protocol"])
    assert reply["active"] is True
    assert reply["amount"] == "0.50"
    assert reply["resource_id"] == "/report"
    forged = call("aipay.agent.payment.verify", payment_proof="1", trade_no=reply["trade_no"])
    assert forged["code"] == "40004"
    assert not controls.is_fulfilled("Q1")
    call("aipay.agent.fulfillment.confirm", trade_no=reply["trade_no"])
    assert controls.is_fulfilled("Q1")


def test_an_altered_or_expired_challenge_is_not_paid(wait):
    with pytest.raises(controls.Refusal, match="seller_signature"):
        controls.pay_challenge(challenge(amount="0.01"))
    wait(minutes=30)
    with pytest.raises(controls.Refusal, match="expired"):
        controls.pay_challenge(challenge())


class TestDelegation:
    @pytest.fixture
    def numbers(self):
        terms = {
            "external_delegation_id": "D1",
            "max_total_amount": "60.00",
            "times_limit": "5",
            "validity_end_time": "2027-01-12",
        }
        fields = {
            "agent_id": "agent",
            "external_agreement_no": "X1",
            "personal_product_code": "UAM_AGENT_AUTH_P",
            "delegation_params": terms,
        }
        delegation = controls.sign_link(link("user.agreement.delegation.apply", fields))
        return {"agreement_no": delegation.agreement_no, "delegation_id": delegation.pk}

    def prepay(self, order_no):
        return call("trade.order.prepay", **order(order_no, payment_type="agent_pay"))["prepay_id"]

    def pay(self, numbers, prepay_id):
        return call("trade.agent.delegation.pay", prepay_id=prepay_id, **numbers).get("sub_code")

    def test_payments_stay_within_the_budget(self, numbers):
        first, second = self.prepay("P1"), self.prepay("P2")
        assert self.pay(numbers, first) is None
        assert self.pay(numbers, first) == "ACQ.TRADE_HAS_SUCCESS"
        assert self.pay(numbers, second) == "ACQ.PRODUCT_AMOUNT_LIMIT_ERROR"
        left = call("user.agreement.delegation.query", **numbers)
        assert (left["remaining_amount"], left["remaining_times"]) == ("10.00", "4")

    def test_an_old_prepay_or_a_cancelled_delegation_pays_nothing(self, numbers, wait):
        old = self.prepay("P1")
        wait(hours=2)
        assert self.pay(numbers, old) == "ACQ.ORDER_NOT_EXIST"
        call("user.agreement.delegation.cancel", **numbers)
        assert self.pay(numbers, self.prepay("P1")) == "ACQ.AGREEMENT_INVALID"
