"""Creates, changes and deletes webhook endpoints, for the API and the console."""

import re
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.core.errors import Conflict, DomainError
from config.server.outbound import check_url
from notifications.event_log import lock_event_log
from notifications.models import DeliveryStatus, Stall, WebhookDelivery, WebhookEndpoint
from notifications.models.webhook import new_secret

MAX_ENDPOINTS = 20
DEFAULT_OVERLAP = timedelta(hours=24)
EVENT_TYPE = re.compile(r"\*|[a-z_]+\.(\*|[a-z_]+)")


def check_endpoint(fields: dict[str, Any]) -> None:
    if "url" in fields:
        check_url(fields["url"])
    if not all(EVENT_TYPE.fullmatch(name) for name in fields.get("event_types", ())):
        raise DomainError(_("Give names such as bill.paid or bill.*."), field="event_types")


@transaction.atomic
def create_endpoint(*, now: datetime, **fields: Any) -> WebhookEndpoint:
    check_endpoint(fields)
    lock_event_log()
    if WebhookEndpoint.objects.count() >= MAX_ENDPOINTS:
        raise Conflict(
            _("There can be %(most)s endpoints at most. Delete one first."),
            {"most": MAX_ENDPOINTS},
        )
    return WebhookEndpoint.objects.create(**fields, created_at=now)


@transaction.atomic
def update_endpoint(id: str, **fields: Any) -> None:
    check_endpoint(fields)
    WebhookEndpoint.objects.filter(id=id).update(**fields)
    Stall.objects.filter(target=id).delete()


@transaction.atomic
def delete_endpoint(id: str) -> None:
    """Deletes an endpoint and its delivery log. The events stay."""
    lock_event_log()
    for endpoint in WebhookEndpoint.objects.select_for_update().filter(id=id):
        endpoint.delete()


@transaction.atomic
def rotate_secret(id: str, overlap: timedelta = DEFAULT_OVERLAP) -> WebhookEndpoint:
    """Gives an endpoint a new secret. Until the overlap ends, the old one signs as well."""
    endpoint = WebhookEndpoint.objects.select_for_update(no_key=True).get(id=id)
    endpoint.previous_secret, endpoint.secret = endpoint.secret, new_secret()
    endpoint.previous_secret_expires_at = timezone.now() + overlap
    endpoint.save()
    return endpoint


@transaction.atomic
def resend_webhooks(deliveries: QuerySet[WebhookDelivery], now: datetime) -> int:
    """Starts these deliveries afresh. Their logs are kept."""
    Stall.objects.filter(target__in=deliveries.values("endpoint_id")).delete()
    return deliveries.update(status=DeliveryStatus.PENDING, attempt_count=0, next_attempt_at=now)
