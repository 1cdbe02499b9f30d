"""API keys. Only a digest is stored, so a key is shown once."""

import hashlib
import secrets

from django.conf import settings

from config.core.models import ApiKey, Scope


def key_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_api_key(name: str, *, scope: str = Scope.ALL, subject: str = "") -> str:
    secret = f"tk_{settings.TIDEOVER_MODE}_{secrets.token_hex(24)}"
    ApiKey.objects.create(name=name, digest=key_digest(secret), scope=scope, subject=subject)
    return secret
