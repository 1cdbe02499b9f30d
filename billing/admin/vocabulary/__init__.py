"""What staff call each record, field, value and event.

These names come from other packages' data, so they are kept here as `key = [English, Chinese]`.
Sentences in the console's own code and templates go through gettext.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from django.db.models import Model
from django.utils.text import capfirst
from django.utils.translation import get_language


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))


def is_chinese() -> bool:
    return get_language() != "en"


def word(table_name: str, *keys: str, default: str | None = None) -> str:
    """The entry of the first key that has one. Otherwise the default, or the last key made tidy."""
    for key in keys:
        if entry := table(table_name).get(key):
            return str(entry[is_chinese()])
    return str(capfirst(keys[-1].replace("_", " "))) if default is None else default


def record_name(model: type[Model], *, plural: bool = False) -> str:
    one, many, chinese = table("records")[str(model._meta.model_name)]
    return str(chinese if is_chinese() else many if plural else one)


def field_name(name: str, model_name: str | None = "") -> str:
    return word("fields", f"{model_name}.{name}", name.removesuffix("_id"))


def value_name(value: str, field: str = "", model_name: str | None = "") -> str:
    return word("values", f"{model_name}.{value}", f"{field}.{value}", value, default=value)


def sentence(english: str) -> str:
    """A reason or refusal that an operation wrote. Anything else comes back as it is."""
    if not is_chinese():
        return english
    for pattern, chinese in _sentence_patterns():
        if found := pattern.fullmatch(english):
            return chinese.format(*found.groups())
    return str(table("sentences").get(english, english))


@cache
def _sentence_patterns() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile("(.+?)".join(map(re.escape, english.split("{}")))), chinese)
        for english, chinese in table("sentences").items()
        if "{}" in english
    ]
