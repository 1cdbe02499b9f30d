"""A bare merchant client, so that these tests depend on no adapter."""

import base64
import json
from functools import cache
from urllib.parse import urlencode

import httpx
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from billing.sandbox.gateway.transport import GatewayTransport
from billing.sandbox.keys import APP_ID, ensure_keys

GATEWAY = "http://testserver/sandbox/gateway.do"
NOTIFY_URL = "http://testserver/channels/alipay/notify"


@cache
def private_key():
    return serialization.load_pem_private_key(ensure_keys().app_private_key_file.read_bytes(), None)


def signature(params):
    text = "&".join(f"{name}={value}" for name, value in sorted(params.items()) if value)
    signed = private_key().sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
    return base64.b64encode(signed).decode()


def check_signature(content, sign):
    key = serialization.load_pem_public_key(ensure_keys().alipay_public_key_file.read_bytes())
    key.verify(base64.b64decode(sign), content, padding.PKCS1v15(), hashes.SHA256())


def signed_params(method, fields, **common):
    params = {
        "app_id": APP_ID,
        "method": f"alipay.{method}",
        "charset": "utf-8",
        "sign_type": "RSA2",
        "timestamp": "2027-01-10 14:00:00",
        "version": "1.0",
        "notify_url": NOTIFY_URL,
        "biz_content": json.dumps(fields, ensure_ascii=False),
        **common,
    }
    return {"sign": signature(params), **params}


def link(method, fields, **common):
    return f"{GATEWAY}?{urlencode(signed_params(method, fields, **common))}"


def http():
    return httpx.Client(transport=GatewayTransport())


def send(method, fields, **common):
    params = signed_params(method, fields, **common)
    body = {"biz_content": params.pop("biz_content")}
    return http().post(GATEWAY, params=params, data=body)


def verified(body, charset="utf-8"):
    content = body[body.index(b":") + 1 : body.rindex(b',"sign":')]
    check_signature(content, json.loads(body.decode(charset))["sign"])
    return json.loads(content.decode(charset))


def call(method, **fields):
    return verified(send(method, fields).content)


def order(order_no="B1A1", amount="50.00", **more):
    return {"out_trade_no": order_no, "total_amount": amount, "subject": "专业版", **more}


def charge_fields(order_no="B1A1", amount="50.00", agreement_no="AG1", **more):
    terms = {"agreement_no": agreement_no, **more.pop("terms", {})}
    return order(
        order_no, amount, product_code="GENERAL_WITHHOLDING", agreement_params=terms, **more
    )


def charge(*args, **kwargs):
    reply = call("trade.pay", **charge_fields(*args, **kwargs))
    return reply.get("sub_code", reply["code"])


def status(order_no="B1A1"):
    reply = call("trade.query", out_trade_no=order_no)
    return reply.get("trade_status") or reply["sub_code"]
