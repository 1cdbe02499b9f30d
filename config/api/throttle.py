from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from config.core.models import ApiKey, Scope


class ApiKeyThrottle(SimpleRateThrottle):
    """Limits each key's calls outside the gate. Each web process counts in its own cache."""

    def get_rate(self) -> str | None:
        limit = settings.API_CALLS_PER_MINUTE
        return f"{limit}/minute" if limit else None

    def get_cache_key(self, request: Request, view: Any) -> str | None:
        if not isinstance(request.auth, ApiKey) or Scope.GATE in view.scopes:
            return None
        return f"throttle_{request.auth.pk}"
