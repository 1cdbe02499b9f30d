from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from config.api.keys import create_api_key
from config.core.models import KEY_NAME_LENGTH, Scope


class Command(BaseCommand):
    help = "Creates an API key and prints it as the last line. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who uses the key; history names it as the actor")
        scopes = [scope.value for scope in Scope if scope != Scope.AGENT]
        parser.add_argument("--scope", choices=scopes, default=Scope.ALL.value)

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["name"].strip()
        if not (0 < len(name) <= KEY_NAME_LENGTH and name.isprintable()):
            raise CommandError(f"name: Use 1 to {KEY_NAME_LENGTH} printable characters.")
        self.stdout.write(create_api_key(name, scope=options["scope"]))
