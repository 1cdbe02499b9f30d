"""Mail, SMS and webhook delivery."""

from datetime import time
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import TIDEOVER_PUBLIC_URL, env


def _words(variable: str) -> list[str]:
    return [word.strip() for word in env.list(variable, default=[]) if word.strip()]


def _quiet_hours() -> tuple[time, time]:
    try:
        start, end = env.str("TIDEOVER_SMS_QUIET_HOURS", "21:00-08:00").split("-")
        return time.fromisoformat(start.strip()), time.fromisoformat(end.strip())
    except ValueError:
        raise ImproperlyConfigured("Write TIDEOVER_SMS_QUIET_HOURS as 21:00-08:00.") from None


STAFF_EMAILS = _words("TIDEOVER_STAFF_EMAILS")
ALLOWED_INTERNAL_HOSTS = [host.lower() for host in _words("TIDEOVER_ALLOWED_INTERNAL_HOSTS")]
# Whose service the customer pays for, as notices and the portal name it.
MERCHANT_NAME = env.str("TIDEOVER_MERCHANT_NAME", "")
DELIVERY_TIMEOUT_SECONDS = env.float("TIDEOVER_DELIVERY_TIMEOUT_SECONDS", 15)

# Without EMAIL_URL nothing is mailed, where Django would try this machine's port 25.
EMAIL_ENABLED = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url_config(env.str("EMAIL_URL", "") or "dummymail://"))
DEFAULT_FROM_EMAIL = env.str(
    "TIDEOVER_FROM_EMAIL", f"billing@{urlsplit(TIDEOVER_PUBLIC_URL).hostname}"
)

ALIYUN_SMS_URL = env.str("ALIYUN_SMS_URL", "https://dysmsapi.aliyuncs.com")
ALIYUN_SMS_ACCESS_KEY_ID = env.str("ALIYUN_SMS_ACCESS_KEY_ID", "")
# Asked for only with a key id, and then required.
ALIYUN_SMS_ACCESS_KEY_SECRET = ALIYUN_SMS_ACCESS_KEY_ID and env.str("ALIYUN_SMS_ACCESS_KEY_SECRET")
ALIYUN_SMS_SIGN_NAME = ALIYUN_SMS_ACCESS_KEY_ID and env.str("ALIYUN_SMS_SIGN_NAME")
SMS_QUIET_HOURS = _quiet_hours()
