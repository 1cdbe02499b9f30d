from typing import Any

from django.db import transaction

from config.core import clock
from notifications.models import Delivery, DeliveryStatus, Recipient, ShortLink


def save_recipient(id: str, **fields: Any) -> Recipient:
    """Creates the recipient, or changes the given fields and leaves the rest."""
    return Recipient.objects.update_or_create(id=id, defaults=fields)[0]


@transaction.atomic
def erase_recipient(id: str) -> None:
    """Forgets who the customer is and where notices went. What they were told stays."""
    Recipient.objects.filter(id=id).update(
        name="", email="", phone="", billing_contacts=[], erased_at=clock.now()
    )
    deliveries = Delivery.objects.filter(notice__recipient_id=id)
    deliveries.filter(status=DeliveryStatus.PENDING).update(
        status=DeliveryStatus.SKIPPED, next_attempt_at=None, detail="The customer was erased."
    )
    deliveries.update(address="")
    ShortLink.objects.filter(recipient_id=id).delete()
