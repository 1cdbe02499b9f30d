"""Every field that is sent, answered or read must exist in the official SDK's classes."""

import json
from urllib.parse import parse_qsl

import pytest

from billing.channels.alipay.values import Fields
from billing.sandbox.gateway.server import METHODS
from billing.sandbox.gateway.transport import GatewayTransport
from tests.billing.channels.every_call import CALLS, LINKS
from tests.billing.channels.journeys import JOURNEYS
from tests.billing.channels.stub import Stub, accepted, link_params
from tests.oracle import sdk

BATCH_QUERY = "alipay.trade.commercial.batchrefund.query"
# In Alipay's subscription guide, which is newer than the SDK.
AHEAD_OF_THE_SDK = {BATCH_QUERY: {"request_no", "refund_scene"}}
# One reader serves several replies and notifications, so it also tries its siblings' names.
READ_FOR_A_SIBLING = {
    "alipay.trade.pay": {"send_pay_date"},
    "alipay.trade.query": {"gmt_payment", "refund_fee"},
    "alipay.trade.subscription.create": {"refund_amount", "refund_order_id"},
}
SAMPLES = {"status": "NORMAL", "trade_status": "TRADE_SUCCESS", "bill_download_url": ""}


def reply_shape(method):
    return sdk.shape(sdk.sdk_class(method, "Response"))


def unknown_in_request(method, content):
    return sdk.unknown_fields(content, sdk.shape(sdk.sdk_class(method, "Model")))


def filled(shape, name=""):
    if isinstance(shape, dict):
        return {name: filled(inner, name) for name, inner in shape.items()}
    return [filled(shape[0])] if isinstance(shape, list) else SAMPLES.get(name, "1")


def test_the_check_notices_a_wrong_name_at_any_depth():
    content = {"items": [{"price": "P"}], "customer": "C", "metadata": {"not": "a string"}}
    found = unknown_in_request("alipay.trade.subscription.create", content)
    assert found == {"items.price", "customer", "metadata."}


@pytest.mark.parametrize("name", LINKS)
def test_each_link_has_only_the_sdks_fields(name):
    params, content = link_params(LINKS[name](Stub().gateway).url)
    assert unknown_in_request(params["method"], content) == set()


@pytest.mark.parametrize("name", CALLS)
def test_each_call_sends_and_reads_only_the_sdks_fields(name, monkeypatch):
    stub, missed = Stub(), set()

    class Watched(dict):
        def get(self, field):
            if self and field not in self:
                missed.add(field)
            return super().get(field)

    def watching(fields, source=None, read=Fields.__init__):
        read(fields, source)
        fields.raw = Watched(fields.raw)

    monkeypatch.setattr(Fields, "__init__", watching)
    stub.say(lambda method: accepted(**filled(reply_shape(method))))
    assert CALLS[name](stub.gateway).verified

    allowed = sdk.COMMON_REPLY_FIELDS | {"alipay_cert_sn"}
    for index, method in enumerate(stub.methods):
        assert unknown_in_request(method, stub.sent(index)) == set()
        allowed |= AHEAD_OF_THE_SDK.get(method, set()) | READ_FOR_A_SIBLING.get(method, set())
    assert missed - allowed == set()


def test_the_simulator_serves_every_method_that_the_adapter_calls():
    stub = Stub()
    stub.say(b"")
    for call in CALLS.values():
        call(stub.gateway)
    assert set(stub.methods) <= METHODS.keys()


@pytest.mark.parametrize("journey", JOURNEYS)
def test_the_sdk_verifies_each_simulated_reply_and_knows_its_fields(now, journey, monkeypatch):
    seen = []

    def recording(transport, request, handle=GatewayTransport.handle_request):
        response = handle(transport, request)
        if method := request.url.params.get("method"):
            content = json.loads(dict(parse_qsl(request.content.decode()))["biz_content"])
            seen.append((method, content, response.content))
        return response

    monkeypatch.setattr(GatewayTransport, "handle_request", recording)
    journey()
    assert seen
    unknown = set()
    for method, content, body in seen:
        reply = json.loads(sdk.execute(method, content, lambda *_, body=body: body))
        allowed = sdk.COMMON_REPLY_FIELDS | AHEAD_OF_THE_SDK.get(method, set())
        unknown |= {
            (method, path) for path in sdk.unknown_fields(reply, reply_shape(method)) - allowed
        }
    assert unknown == set()
