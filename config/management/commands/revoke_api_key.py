from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db.models import Q
from django.utils import timezone

from config.api.keys import key_digest
from config.core.models import ApiKey


class Command(BaseCommand):
    help = "Revokes an API key. Every host refuses it from the next call."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", help="its name, its id, or the key itself")

    def handle(self, *args: Any, **options: Any) -> None:
        text = options["key"].strip()
        matches = ApiKey.objects.filter(
            Q(name=text) | Q(pk=text) | Q(digest=key_digest(text)), revoked_at=None
        )
        ids = list(matches.values_list("pk", flat=True))
        if not ids:
            raise CommandError("key: No active key matches. `tideover list_api_keys` shows them.")
        if len(ids) > 1:
            raise CommandError(f"key: Several have that name. Give one of {', '.join(ids)}.")
        matches.filter(pk=ids[0]).update(revoked_at=timezone.now())
        self.stdout.write(f"Revoked {ids[0]}")
