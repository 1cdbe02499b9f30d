"""Alipay's gateway, credentials and contract terms. Key files are read when first needed."""

import math
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import SANDBOX, env, setting_errors


def _positive(variable: str, default: float) -> float:
    number: float = env.float(variable, default)
    if not 0 < number < math.inf:
        raise ImproperlyConfigured(f"{variable}: Use a number above zero.")
    return number


def _gateway_url(variable: str) -> str:
    url: str = env.str(variable, "https://openapi.alipay.com/gateway.do")
    with setting_errors(variable, "Use an http or https address with no query."):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode().rstrip(".")
        extras = parts.query or parts.fragment or not url.isprintable() or " " in url
        if parts.scheme not in ("http", "https") or not host or parts.port == 0 or extras:
            raise ValueError(url)
    if SANDBOX and f".{host}".endswith(".alipay.com"):
        raise ImproperlyConfigured(f"{variable}: Sandbox mode refuses Alipay's production gateway.")
    if not SANDBOX and parts.scheme == "http" and host not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured(f"{variable}: Use https in live mode.")
    return url.removesuffix("?")


ALIPAY_SIMULATED = SANDBOX and not env.str("ALIPAY_GATEWAY_URL", "")
ALIPAY_SIMULATOR_TRANSPORT = "billing.sandbox.gateway.transport.GatewayTransport"
ALIPAY_SIMULATOR_KEYS = "billing.sandbox.keys.ensure_keys"
ALIPAY_GATEWAY_URL = "" if ALIPAY_SIMULATED else _gateway_url("ALIPAY_GATEWAY_URL")
ALIPAY_PROXY_URL = env.str("ALIPAY_PROXY_URL", "")
ALIPAY_TIMEOUT_SECONDS = _positive("ALIPAY_TIMEOUT_SECONDS", 15)
ALIPAY_MAX_CALLS_PER_SECOND = _positive("ALIPAY_MAX_CALLS_PER_SECOND", 20)

ALIPAY_APP_ID = env.str("ALIPAY_APP_ID", "")
ALIPAY_SELLER_ID = env.str("ALIPAY_SELLER_ID", "")
ALIPAY_APP_PRIVATE_KEY_FILE = env.str("ALIPAY_APP_PRIVATE_KEY_FILE", "")
ALIPAY_PUBLIC_KEY_FILE = env.str("ALIPAY_PUBLIC_KEY_FILE", "")
ALIPAY_APP_CERT_FILE = env.str("ALIPAY_APP_CERT_FILE", "")
ALIPAY_PUBLIC_CERT_FILE = env.str("ALIPAY_PUBLIC_CERT_FILE", "")
ALIPAY_ROOT_CERT_FILE = env.str("ALIPAY_ROOT_CERT_FILE", "")

ALIPAY_PRODUCT_CODE = env.choice(
    "ALIPAY_PRODUCT_CODE", "general_withholding", "cycle_pay_auth"
).upper()
ALIPAY_SIGN_SCENE = env.str("ALIPAY_SIGN_SCENE", "INDUSTRY|DIGITAL_MEDIA")
ALIPAY_CHARGE_CEILING_YUAN = _positive("ALIPAY_CHARGE_CEILING_YUAN", 100)

# What Alipay issues for its AI Pay products.
ALIPAY_AGENT_ID = env.str("ALIPAY_AGENT_ID", "sandbox_agent" if SANDBOX else "")
ALIPAY_SERVICE_ID = env.str("ALIPAY_SERVICE_ID", "api_mock_service_id" if SANDBOX else "")
ALIPAY_SELLER_NAME = env.str("ALIPAY_SELLER_NAME", "Sandbox" if SANDBOX else "")
