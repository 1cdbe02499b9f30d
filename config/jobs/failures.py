"""Failed tasks, which django-q2 saves: masking them, and backing off after them."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max
from django.utils import timezone
from django_q.models import Failure

from config.core.masking import mask
from config.jobs.queues import Queue

LONGEST_WAIT_SECONDS = 60
COUNTED_FOR = timedelta(minutes=10)


def mask_failure(task: dict[str, Any], **_signal: object) -> None:
    """Removes secrets and personal data from a traceback before django-q2 saves it."""
    if not task["success"]:
        task["result"] = mask(task["result"])


def retry_times(queue: Queue) -> dict[str, datetime]:
    """When each task that failed lately may run again, by its path.

    The wait is a second, and doubles with each recent failure on any host.
    """
    recent = Failure.objects.filter(cluster=queue, stopped__gt=timezone.now() - COUNTED_FOR)
    return {
        path: last + timedelta(seconds=min(2 ** (count - 1), LONGEST_WAIT_SECONDS))
        for path, count, last in recent.values_list("func").annotate(Count("id"), Max("stopped"))
    }
