"""The peer django-silver, in a Python 3.8 environment that micromamba makes on first use."""

import json
import subprocess
from pathlib import Path

from tests.bench.harness import create_database

HERE = Path(__file__).parent
ENVIRONMENT = HERE.parents[2] / ".venv-silver"
PYTHON = ENVIRONMENT / "bin" / "python"


def install():
    """Raises OSError or CalledProcessError if that cannot be done."""
    if not (marker := ENVIRONMENT / ".installed").exists():
        create = ["micromamba", "create", "-qy", "-cconda-forge", "python=3.8", "pip"]
        subprocess.run([*create, "-p", ENVIRONMENT], check=True)
        subprocess.run(
            [PYTHON, "-m", "pip", "install", "-qr", HERE / "requirements.txt"], check=True
        )
        marker.touch()


def invoices_a_second(count):
    command = [
        PYTHON,
        HERE / "issue_invoices.py",
        json.dumps(create_database("silver")),
        str(count),
    ]
    return count / float(subprocess.check_output(command))
