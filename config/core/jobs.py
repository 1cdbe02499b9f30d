from datetime import datetime, timedelta

from django.db.models.functions import Now

from config.core.models import StoredReply
from config.jobs.glances import any_of
from config.jobs.queues import Queue
from config.jobs.sweeps import Sweep

REPLY_LIFE = timedelta(days=30)
BATCH = 1000
# Callers retry in wall time, whatever the test clock says.
OLD_REPLIES = StoredReply.objects.filter(created_at__lt=Now() - REPLY_LIFE).order_by("created_at")


def forget_old_replies(_business_time: datetime) -> int:
    keys = list(OLD_REPLIES.values_list("pk", flat=True)[:BATCH])
    return OLD_REPLIES.filter(pk__in=keys).delete()[0] if keys else 0


SWEEPS = [Sweep("forget_old_replies", forget_old_replies, any_of(OLD_REPLIES), Queue.BACKGROUND)]
