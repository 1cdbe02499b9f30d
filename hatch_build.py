"""Puts compiled translations into the wheel."""

from pathlib import Path
from runpy import run_path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TranslationsHook(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        run_path(str(root / "config" / "translations.py"))["compile_translations"](root)
