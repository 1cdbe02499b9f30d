"""Replaces an expired portal link. It goes only to the customer's own addresses, and not often."""

from datetime import datetime, timedelta

from django.conf import settings

from billing.models import Customer
from notifications.models import NoticeRecord, Transport
from notifications.outbox import Notice, queue_notices

KIND = "portal_link"
SECONDS_APART = 600
PER_DAY = 5


def send_new_link(customer: Customer, now: datetime) -> bool:
    """Queues a new link. True if one is on its way, or went in the last few minutes."""
    recipient = customer.recipient
    by_mail = settings.EMAIL_ENABLED and recipient.own_address(Transport.EMAIL)
    by_sms = settings.ALIYUN_SMS_ACCESS_KEY_ID and recipient.own_address(Transport.SMS)
    today = NoticeRecord.objects.filter(
        recipient=recipient, kind=KIND, created_at__gt=now - timedelta(days=1)
    )
    if not (by_mail or by_sms) or today.count() >= PER_DAY:
        return False
    key = f"{KIND}:{customer.id}:{now.timestamp() // SECONDS_APART:.0f}"
    queue_notices([Notice(recipient_id=customer.id, kind=KIND, key=key)], now)
    return True
