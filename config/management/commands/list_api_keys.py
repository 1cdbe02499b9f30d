from typing import Any

from django.core.management import BaseCommand

from config.core.models import ApiKey


class Command(BaseCommand):
    help = "Lists each API key's id, scope, state and name."

    def handle(self, *args: Any, **options: Any) -> None:
        for key in ApiKey.objects.order_by("pk"):
            state = "revoked" if key.revoked_at else "active"
            self.stdout.write(f"{key.pk}  {key.scope:7}  {state:7}  {key.name}")
