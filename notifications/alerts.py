import logging
from datetime import datetime

from django.conf import settings
from django.db import transaction

from config.db.bulk import insert_all
from notifications.events import Event, publish
from notifications.models import Alert, Delivery, Transport

logger = logging.getLogger(__name__)


@transaction.atomic
def alert_staff(key: str, subject: str, body: str, now: datetime) -> None:
    """Stores, logs, mails and publishes an alert, once per key."""
    text = {"subject": subject, "body": body}
    alert, is_new = Alert.objects.get_or_create(key=key, defaults={**text, "created_at": now})
    if not is_new:
        return
    logger.warning("Alert %s: %s", alert.id, subject)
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
