"""The releases that today's code must upgrade from, taken from the repository's own history."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.hosts import ROOT

# Full commit ids, oldest first.
RELEASES = [
    "a40e10e63d8b2e8522989e5b56f60b47fe18ec57",
]


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT)


def is_in_history(release):
    found = subprocess.run(["git", "cat-file", "-e", release], cwd=ROOT, capture_output=True)
    return found.returncode == 0


def migration_files(release):
    """The content of each of the release's migrations, by path."""
    paths = git("ls-tree", "-r", "--name-only", release).decode().splitlines()
    return {path: git("show", f"{release}:{path}") for path in paths if "/migrations/" in path}


def install(release):
    """Installs the release as docs/operations.md says, once, and returns its `tideover` command."""
    folder = Path(sys.prefix, "releases", release[:7])
    source, venv, finished = folder / "source", folder / "venv", folder / ".installed"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        source.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", source], input=git("archive", release), check=True)
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [venv / "bin" / "pip", "install", "-q", "--disable-pip-version-check", "--no-deps"]
        lock = source / "requirements" / "runtime.txt"
        subprocess.run([*pip, "--require-hashes", "-r", lock], check=True)
        subprocess.run([*pip, "--no-build-isolation", source], check=True)
        finished.touch()
    return venv / "bin" / "tideover"
