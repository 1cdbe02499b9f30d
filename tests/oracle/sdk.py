"""Alipay's official SDK, as a judge of signatures and field names. It never opens a socket here."""

import re
from importlib import import_module
from unittest import mock

from alipay.aop.api import DefaultAlipayClient
from alipay.aop.api.AlipayClientConfig import AlipayClientConfig
from alipay.aop.api.util.SignatureUtils import get_sign_content, verify_with_rsa

from billing.sandbox.keys import ensure_keys

COMMON_REPLY_FIELDS = {"code", "msg", "sub_code", "sub_msg"}


def sdk_class(method, kind):
    name = "".join(part.title() for part in method.split(".")) + kind
    package = {"Model": "domain", "Request": "request", "Response": "response"}[kind]
    return getattr(import_module(f"alipay.aop.api.{package}.{name}"), name)


def key(name):
    return getattr(ensure_keys(), f"{name}_key_file").read_text().strip()


def verifies(owner, params, charset="utf-8"):
    content = get_sign_content({name: value for name, value in params.items() if name != "sign"})
    return verify_with_rsa(key(f"{owner}_public"), content.encode(charset), params["sign"])


def client():
    config = AlipayClientConfig()
    config.server_url = "https://gateway.test/gateway.do"
    config.app_id = ensure_keys().app_id
    config.app_private_key, config.alipay_public_key = key("app_private"), key("alipay_public")
    return DefaultAlipayClient.DefaultAlipayClient(config)


def request(method, content):
    made = sdk_class(method, "Request")()
    made.biz_content = sdk_class(method, "Model").from_alipay_dict(content)
    return made


def execute(method, content, post):
    """Signs the call, has `post(query, form)` answer it, and verifies the reply."""

    def do_post(url, query, headers, params, charset, timeout):
        return post(query, DefaultAlipayClient.url_encode(params, charset))

    with mock.patch.object(DefaultAlipayClient, "do_post", do_post):
        return client().execute(request(method, content))


def shape(cls):
    """The class's fields. A nested object is its own shape; a list of them, a list of one."""
    blank, fields = cls(), {}
    for name in vars(blank):
        if re.fullmatch(r"_[a-z]\w*", name) and name[1:] not in COMMON_REPLY_FIELDS:
            fields[name[1:]] = _shape_of_field(cls, name[1:])
    return fields


def _shape_of_field(cls, name):
    """The SDK's setters turn a dict into the field's class, which is the only sign of its type."""
    for sample in ([{"_": 1}], {"_": 1}):
        probe = cls()
        try:
            setattr(probe, name, sample)
        except (TypeError, AttributeError):
            continue
        value = getattr(probe, name)
        item = value[0] if isinstance(value, list) else value
        if hasattr(item, "to_alipay_dict") and isinstance(value, list) == isinstance(sample, list):
            return [shape(type(item))] if isinstance(value, list) else shape(type(item))
    return None


def unknown_fields(content, known, path=""):
    """The paths in `content` that the shape does not have, or has in another form."""
    if isinstance(content, list) and isinstance(known, list):
        return {found for item in content for found in unknown_fields(item, known[0], path)}
    if isinstance(content, dict) and isinstance(known, dict):
        return {f"{path}{name}" for name in content if name not in known} | {
            found
            for name in content.keys() & known.keys()
            for found in unknown_fields(content[name], known[name], f"{path}{name}.")
        }
    return {path} if known is not None or isinstance(content, dict) else set()
