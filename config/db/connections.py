"""Cheaper queries and rows than Django's and PostgreSQL's defaults give."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Self

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState
from psycopg.abc import Buffer
from psycopg.adapt import Loader


class _TimeLoader(Loader):
    """Django's own parses each time with a regular expression, ten times slower."""

    # Django leaves a loader in place if this is the connection's zone.
    timezone = UTC

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


def tune_connection(connection: BaseDatabaseWrapper, **_signal: object) -> None:
    connection.connection.adapters.register_loader("timestamptz", _TimeLoader)
    # On large tables PostgreSQL would spend seconds compiling a report that runs in less than one.
    connection.connection.execute("SET jit = off", prepare=False)


@dataclass(frozen=True)
class _Layout:
    fixed_defaults: dict[str, Any]
    default_makers: dict[str, Callable[[], Any]]
    relations: frozenset[str]
    names: frozenset[str]


@cache
def _layout(model: type[models.Model]) -> _Layout:
    fields = model._meta.concrete_fields
    makers = {f.attname: f.get_default for f in fields if f.has_default() and callable(f.default)}
    fixed = {f.attname: f.get_default() for f in fields if f.attname not in makers}
    relations = frozenset(field.name for field in fields if field.is_relation)
    return _Layout(fixed, makers, relations, relations.union(fixed, makers))


class LeanModel(models.Model):
    """Fills its fields at one stroke, so `pre_init` and `post_init` are not sent."""

    class Meta:
        abstract = True

    def __init__(self, *args: Any, **given: Any) -> None:
        layout = _layout(type(self))
        if args or not layout.names.issuperset(given):
            super().__init__(*args, **given)
            return
        related = {name: given.pop(name) for name in layout.relations.intersection(given)}
        made = {name: make() for name, make in layout.default_makers.items() if name not in given}
        self.__dict__ = {"_state": ModelState(), **layout.fixed_defaults, **made, **given}
        for name, other in related.items():
            setattr(self, name, other)

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Collection[Any], **_: Any
    ) -> Self:
        row = cls.__new__(cls)
        row.__dict__ = dict(zip(field_names, values, strict=True))
        row._state = ModelState()
        row._state.adding, row._state.db = False, db
        return row
