"""How to reach Alipay and prove who we are. Key files are read when first needed."""

import math
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings import environment


def _text(name: str, default: str = "") -> str:
    return str(environment.env.str(name, "")).strip() or default


def _positive(name: str, default: str) -> float:
    text = _text(name, default)
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a number above zero, not {text!r}.")


def _choice(name: str, *choices: str) -> str:
    text = _text(name, choices[0])
    if text not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}, not {text!r}.")
    return text


def _gateway_url(name: str, url: str) -> str:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".")
        well_formed = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        well_formed = False
    if not well_formed or parts.query or parts.fragment:
        raise ImproperlyConfigured(f"{name} must be an http(s) address with no query: {url!r}.")
    if environment.SANDBOX and f".{host}".endswith(".alipay.com"):
        raise ImproperlyConfigured(f"{name}: sandbox mode refuses Alipay's production gateway.")
    in_the_clear = parts.scheme == "http" and host not in ("localhost", "127.0.0.1", "::1")
    if in_the_clear and not environment.SANDBOX:
        raise ImproperlyConfigured(f"{name} must use https in live mode.")
    return url


ALIPAY_SIMULATED = environment.SANDBOX and not _text("ALIPAY_GATEWAY_URL")
ALIPAY_SIMULATOR_TRANSPORT = "billing.sandbox.gateway.transport.GatewayTransport"
ALIPAY_SIMULATOR_KEYS = "billing.sandbox.keys.ensure_keys"
ALIPAY_GATEWAY_URL = (
    ""
    if ALIPAY_SIMULATED
    else _gateway_url(
        "ALIPAY_GATEWAY_URL", _text("ALIPAY_GATEWAY_URL", "https://openapi.alipay.com/gateway.do")
    )
)
ALIPAY_PROXY_URL = _text("ALIPAY_PROXY_URL")
ALIPAY_TIMEOUT_SECONDS = _positive("ALIPAY_TIMEOUT_SECONDS", "15")
ALIPAY_MAX_CALLS_PER_SECOND = _positive("ALIPAY_MAX_CALLS_PER_SECOND", "20")

ALIPAY_APP_ID = _text("ALIPAY_APP_ID")
ALIPAY_SELLER_ID = _text("ALIPAY_SELLER_ID")
ALIPAY_APP_PRIVATE_KEY_FILE = _text("ALIPAY_APP_PRIVATE_KEY_FILE")
ALIPAY_PUBLIC_KEY_FILE = _text("ALIPAY_PUBLIC_KEY_FILE")
ALIPAY_APP_CERT_FILE = _text("ALIPAY_APP_CERT_FILE")
ALIPAY_PUBLIC_CERT_FILE = _text("ALIPAY_PUBLIC_CERT_FILE")
ALIPAY_ROOT_CERT_FILE = _text("ALIPAY_ROOT_CERT_FILE")

ALIPAY_PRODUCT_CODE = _choice("ALIPAY_PRODUCT_CODE", "GENERAL_WITHHOLDING", "CYCLE_PAY_AUTH")
ALIPAY_SIGN_SCENE = _text("ALIPAY_SIGN_SCENE", "INDUSTRY|DIGITAL_MEDIA")
ALIPAY_CHARGE_CEILING_YUAN = _positive("ALIPAY_CHARGE_CEILING_YUAN", "100")
