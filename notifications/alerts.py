import logging
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction

from config.core.messages import to_json
from config.db.bulk import insert_all
from notifications.events import Event, publish
from notifications.models import Alert, Delivery, Transport
from notifications.wording.alerts import alert_text

logger = logging.getLogger(__name__)


@transaction.atomic
def alert_staff(
    key: str, code: str, values: Mapping[str, Any], now: datetime, *, english_subject: str = ""
) -> None:
    """Stores, logs, mails and publishes an alert, once per key. `wording.alerts` has the codes."""
    subject, body = alert_text(code, values)
    text = {"subject": english_subject or subject, "body": body}
    stored = {"code": code, "values": {k: to_json(v) for k, v in values.items()}, "created_at": now}
    alert, is_new = Alert.objects.get_or_create(key=key, defaults=text | stored)
    if not is_new:
        return
    logger.warning("Alert %s: %s", alert.id, alert.subject)
    insert_all(
        [
            Delivery(
                alert=alert,
                transport=Transport.EMAIL,
                address=address,
                created_at=now,
                next_attempt_at=now,
            )
            for address in settings.STAFF_EMAILS
            if settings.EMAIL_ENABLED
        ]
    )
    data = {"id": alert.id, "key": key, **text}
    publish([Event(type="alert.raised", customer_id="", data=data)], now)
