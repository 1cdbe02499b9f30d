"""Saves and erases customers' contact details."""

import json
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_noop

from config.core import clock
from config.core.models import StoredReply
from notifications.models import Delivery, DeliveryStatus, Recipient, ShortLink

ERASED: dict[str, Any] = {"name": "", "email": "", "phone": "", "billing_contacts": []}


def save_recipient(id: str, **fields: Any) -> Recipient:
    """Creates the recipient, or changes the given fields and leaves the rest."""
    return Recipient.objects.update_or_create(id=id, defaults=fields)[0]


@transaction.atomic
def erase_recipient(id: str) -> None:
    """Erases a customer's name and addresses, and stops unsent messages. The notices stay."""
    Recipient.objects.filter(id=id).update(**ERASED, erased_at=clock.now())
    deliveries = Delivery.objects.filter(notice__recipient_id=id)
    deliveries.filter(status=DeliveryStatus.PENDING).update(
        status=DeliveryStatus.SKIPPED,
        next_attempt_at=None,
        detail=gettext_noop("The customer was erased."),
    )
    deliveries.update(address="")
    ShortLink.objects.filter(recipient_id=id).delete()
    _erase_from_stored_replies(id)


def _erase_from_stored_replies(id: str) -> None:
    """Erases the same details from replies that are kept for an Idempotency-Key."""
    start = '{"id":' + json.dumps(id, ensure_ascii=False) + ","
    for reply in StoredReply.objects.filter(body__startswith=start):
        record = json.loads(reply.body)
        record |= {name: blank for name, blank in ERASED.items() if name in record}
        reply.body = json.dumps(record)
        reply.save(update_fields=["body"])
