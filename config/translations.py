"""Compiles .po files without gettext: at start-up in a clone, at build time for a wheel."""

import os
from pathlib import Path

import polib


def compile_translations(root: Path) -> None:
    for source in root.glob("billing/*/locale/*/LC_MESSAGES/*.po"):
        compiled = source.with_suffix(".mo")
        if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
            # Another process may be starting too, and must never read half a file.
            draft = source.with_suffix(f".{os.getpid()}.mo")
            polib.pofile(str(source)).save_as_mofile(str(draft))
            draft.replace(compiled)
