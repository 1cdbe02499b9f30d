import io
import json

from django.core.management import CommandError, call_command


def command(*arguments):
    """Runs a command with --json, and returns its exit status and its result."""
    output, status = io.StringIO(), 0
    try:
        call_command(*map(str, arguments), "--json", stdout=output)
    except CommandError as error:
        status = error.returncode
    return status, json.loads(output.getvalue())
