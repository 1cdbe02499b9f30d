from datetime import datetime, timedelta

from django.utils import timezone

from config.core.models import StoredReply
from config.core.sweeps import Lane, Sweep

REPLY_LIFE = timedelta(days=30)
BATCH = 1000


def forget_old_replies(_business_time: datetime) -> int:
    """Callers retry in wall time, whatever the test clock says."""
    old = StoredReply.objects.filter(created_at__lt=timezone.now() - REPLY_LIFE)
    keys = list(old.order_by("created_at").values_list("pk", flat=True)[:BATCH])
    return old.filter(pk__in=keys).delete()[0] if keys else 0


SWEEPS = [Sweep("forget_old_replies", forget_old_replies, lambda: None, Lane.BACKGROUND)]
