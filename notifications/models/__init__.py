from notifications.models.alert import Alert
from notifications.models.delivery import (
    Delivery,
    DeliveryStatus,
    ShortLink,
    Stall,
    Transport,
    WrongCode,
)
from notifications.models.event import EventRecord
from notifications.models.notice import NoticeKind, NoticeRecord, Wording
from notifications.models.recipient import Recipient
from notifications.models.webhook import WebhookAttempt, WebhookDelivery, WebhookEndpoint
