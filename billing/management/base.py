"""What the commands of finance share."""

import getpass
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from django.core.management import BaseCommand, CommandError

from billing.sheets.writing import FORMATS, Export
from config.core.errors import DomainError

REFUSED = 2


def export_path(text: str) -> Path:
    path = Path(text)
    if path.suffix[1:].lower() not in FORMATS:
        raise ArgumentTypeError("name a file that ends in .csv or .xlsx")
    if not path.parent.is_dir():
        raise ArgumentTypeError(f"there is no folder {path.parent}")
    return path


def write_export(path: Path | None, export: Callable[[str], Export]) -> None:
    if path:
        path.write_bytes(export(path.suffix[1:].lower()).content)


class ReportingCommand(BaseCommand):
    """It reports as text, or with --json as one JSON object."""

    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser

    @property
    def actor(self) -> str:
        try:
            return f"command:{getpass.getuser()}"
        except (KeyError, OSError):
            # A container's user may have no name.
            return "command"

    def print_json(self, result: dict[str, Any]) -> None:
        self.stdout.write(orjson.dumps(result, option=orjson.OPT_INDENT_2).decode())

    @contextmanager
    def refusing(self, as_json: bool) -> Iterator[None]:
        """Ends the command with the cause, if the input cannot be used."""
        try:
            yield
        except (DomainError, OSError) as error:
            if as_json:
                code = error.code if isinstance(error, DomainError) else "unreadable_file"
                self.print_json({"error": {"code": code, "message": str(error)}})
            raise CommandError(error, returncode=REFUSED) from error
