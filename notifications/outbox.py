"""Stores notices in the transaction of their cause. Tasks render and send them later."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils.translation import gettext_lazy as _

from config.core.errors import Conflict, NotFound
from config.db.bulk import insert_all
from notifications.models import NoticeRecord


class NoticeWithdrawn(Conflict):
    code = "notice_withdrawn"


@dataclass(frozen=True, kw_only=True)
class Notice:
    recipient_id: str
    kind: str
    # A second notice with the same key is ignored.
    key: str
    # What `withdraw` drops it by.
    topic: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    # The bill or subscription it is about.
    subject_id: str = ""


def queue_notices(notices: Sequence[Notice], now: datetime) -> None:
    rows = [NoticeRecord(**vars(notice), created_at=now, due_at=now) for notice in notices]
    insert_all(rows, skip_conflicts=True)


def withdraw(topics: Sequence[str], now: datetime) -> None:
    """Stops whatever is still unsent on these topics. The inbox keeps what it already has."""
    notices = NoticeRecord.objects.filter(topic__in=topics, withdrawn_at=None).exclude(topic="")
    notices.update(withdrawn_at=now, due_at=None)


def resend_notice(id: str, now: datetime) -> None:
    """Sends a notice again, to the recipient's present addresses."""
    notices = NoticeRecord.objects.filter(id=id)
    if (notice := notices.first()) is None:
        raise NotFound(_("No such notice."))
    if not notice.is_true_at(now):
        raise NoticeWithdrawn(_("This notice is no longer true, so it cannot be sent again."))
    notices.update(due_at=now)
