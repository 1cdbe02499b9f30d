"""A limit on each key's calls, counted in memory by each web process. The gate is exempt."""

import time
from collections import Counter
from functools import lru_cache
from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from config.core.models import ApiKey, Scope


@lru_cache(maxsize=1)
def _calls_during(minute: int) -> Counter[str]:
    return Counter()


class CallsPerMinute(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        limit = settings.API_CALLS_PER_MINUTE
        if not limit or not isinstance(request.auth, ApiKey) or Scope.GATE in view.scopes:
            return True
        calls = _calls_during(int(time.time() // 60))
        calls[request.auth.pk] += 1
        return bool(calls[request.auth.pk] <= limit)

    def wait(self) -> float:
        return 60 - time.time() % 60
