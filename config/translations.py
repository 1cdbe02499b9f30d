"""Finds the .po files, and compiles them without gettext.

A clone compiles them at start-up, and a wheel when it is built.
"""

import os
from pathlib import Path

import polib

LOCALE_FOLDERS = (
    "billing/locale",
    "billing/*/locale",
    "config/locale",
    "entitlements/locale",
    "notifications/locale",
)


def locale_folders(root: Path) -> list[Path]:
    return sorted(folder for pattern in LOCALE_FOLDERS for folder in root.glob(pattern))


def catalogues(root: Path) -> list[Path]:
    return [file for folder in locale_folders(root) for file in folder.glob("*/LC_MESSAGES/*.po")]


def compile_translations(root: Path) -> None:
    for source in catalogues(root):
        compiled = source.with_suffix(".mo")
        if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
            # Another process may be starting too, and must never read half a file.
            draft = source.with_suffix(f".{os.getpid()}.mo")
            polib.pofile(str(source)).save_as_mofile(str(draft))
            draft.replace(compiled)
