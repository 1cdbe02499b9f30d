from django.conf import settings

from config.core.models import Installation


def installation() -> Installation:
    return Installation.objects.get_or_create(defaults={"mode": settings.TIDEOVER_MODE})[0]
