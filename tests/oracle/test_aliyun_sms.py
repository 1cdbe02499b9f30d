"""Our SMS requests against those of Aliyun's own SDK, both sent to a loopback server."""

from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest
from alibabacloud_dysmsapi20170525 import models
from alibabacloud_dysmsapi20170525.client import Client
from alibabacloud_tea_openapi.utils import Utils
from alibabacloud_tea_openapi.utils_models import Config

from notifications.delivery import aliyun
from tests.notifications.servers import Reply, web_server

PHONE = "13900001111"


@pytest.fixture
def server(settings):
    with web_server() as server:
        server.answer = Reply(body={"Code": "OK"})
        settings.ALIYUN_SMS_URL = server.url
        settings.ALIYUN_SMS_ACCESS_KEY_ID = "key"
        settings.ALIYUN_SMS_ACCESS_KEY_SECRET = "secret"
        settings.ALIYUN_SMS_SIGN_NAME = "潮汐 AI"
        yield server


@pytest.fixture
def sdk(server):
    endpoint = server.url.removeprefix("http://")
    return Client(
        Config(endpoint=endpoint, protocol="http", access_key_id="key", access_key_secret="secret")
    )


def send(plan="Pro", unconfirmed_since=None):
    sms = aliyun.Sms(
        id="dlv_1",
        phone=PHONE,
        template_code="SMS_1",
        values={"plan": plan},
        unconfirmed_since=unconfirmed_since,
    )
    with httpx.Client(trust_env=False) as client:
        return aliyun.send_sms(client, sms)


def assert_same_call(ours, theirs):
    assert ours.query == theirs.query
    for name in ("x-acs-action", "x-acs-version", "x-acs-content-sha256", "host"):
        assert ours.headers[name] == theirs.headers[name]
    assert {name for name in theirs.headers if name.startswith("x-acs-")} - set(ours.headers) <= {
        "x-acs-credentials-provider"
    }
    header = ours.headers["authorization"]
    names = header.split("SignedHeaders=")[1].split(",")[0].split(";")
    request = SimpleNamespace(
        method="POST",
        pathname="/",
        query=ours.query,
        headers={name: ours.headers[name] for name in names},
    )
    body_hash = theirs.headers["x-acs-content-sha256"]
    assert header == Utils.get_authorization(
        request, "ACS3-HMAC-SHA256", body_hash, "key", "secret"
    )


@pytest.mark.parametrize("plan", ["Pro", "专业版 ¥39", "a+b&c=d/~*!'()%20", "🌊"])
def test_send_sms_is_the_sdks_call_with_its_signature(server, sdk, plan):
    assert send(plan).status == "sent"
    sdk.send_sms(
        models.SendSmsRequest(
            phone_numbers=PHONE,
            sign_name="潮汐 AI",
            template_code="SMS_1",
            template_param=f'{{"plan": "{plan}"}}',
            out_id="dlv_1",
        )
    )
    assert_same_call(*server.requests)


def test_query_send_details_is_the_sdks_call_and_reads_its_reply(server, sdk):
    details = models.QuerySendDetailsResponseBodySmsSendDetailDTOs(
        [models.QuerySendDetailsResponseBodySmsSendDetailDTOsSmsSendDetailDTO(out_id="dlv_1")]
    )
    reply = models.QuerySendDetailsResponseBody(
        code="OK", total_count="1", sms_send_detail_dtos=details
    )
    server.answer = Reply(body=reply.to_map())
    assert send(unconfirmed_since=datetime.now(UTC)).status == "sent"
    day = server.requests[0].query["SendDate"]
    sdk.query_send_details(
        models.QuerySendDetailsRequest(
            phone_number=PHONE, send_date=day, page_size=50, current_page=1
        )
    )
    assert_same_call(*server.requests)
