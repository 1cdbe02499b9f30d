"""What every record's pages share: a list, a detail page, and the acts on either.

Nothing is edited in place. Every change is an act, which calls an operation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.urls import URLPattern
from django.utils.http import urlencode
from django_stubs_ext import StrOrPromise

from billing.admin.acts.base import Act
from billing.admin.cells import BY_ID, Table, field_of, link, list_url, model_url, show, url_of
from billing.admin.filters import Filter, FilterForm, between
from billing.admin.roles import EVERYONE, Roles, Staff
from billing.admin.site import site
from billing.admin.story import Story
from billing.admin.timeline import Timeline, staff_acts_on
from billing.admin.views import urls_of
from billing.admin.vocabulary import field_name, record_name, word

RELATED_ROWS = 12


class Section(StrEnum):
    DAILY = "daily"
    RECORDS = "records"
    PURCHASES = "purchases"
    BOOKS = "books"
    CATALOG = "catalog"
    MESSAGES = "messages"
    ACCESS = "access"
    SANDBOX = "sandbox"


@dataclass(frozen=True)
class Button:
    url: str
    title: StrOrPromise
    is_grave: bool


class Page(admin.ModelAdmin[Any]):
    # Without a section it has no place in the menu.
    section: ClassVar[Section | None] = None
    icon: ClassVar[str] = ""
    roles: ClassVar[Roles] = EVERYONE
    # Fields, dotted paths, or the names of `show_…` methods. The first column opens the record.
    columns: ClassVar[Sequence[str]]
    # The detail page shows the columns and then the details, or else just the facts.
    details: ClassVar[Sequence[str]] = ()
    facts: ClassVar[Sequence[str]] = ()
    filters: ClassVar[Sequence[Filter]] = ()
    # An indexed time that the list can be limited by.
    date_field: ClassVar[str] = ""
    order: ClassVar[Sequence[str]] = ("-pk",)
    acts: ClassVar[Sequence[type[Act]]] = ()
    list_acts: ClassVar[Sequence[type[Act]]] = ()

    def rows(self) -> QuerySet[Any]:
        first_hops = {path.partition(".")[0] for path in self.columns if path not in BY_ID}
        fields = (field_of(self.model, name) for name in first_hops)
        joins = [field.name for field in fields if field and field.is_relation and field.concrete]
        rows: QuerySet[Any] = self.model._default_manager.order_by(*self.order)
        return rows.select_related(*joins) if joins else rows

    def ordered(self, rows: QuerySet[Any], chosen: dict[str, object]) -> QuerySet[Any]:
        """A list limited by date follows that date's index."""
        is_dated = chosen.get("since") or chosen.get("until")
        return rows.order_by(f"-{self.date_field}", "-pk") if is_dated else rows

    def waiting(self) -> int:
        """How many need someone, for the menu."""
        return 0

    def introduction(self, staff: Staff) -> str:
        return word("introductions", str(self.opts.model_name), default="")

    def heading(self, row: Any) -> str:
        return str(row)

    def story(self, row: Any, staff: Staff) -> Story | None:
        return None

    def facts_of(self, row: Any, staff: Staff) -> list[tuple[str, Any]]:
        return self.named_cells(row, self.facts or (*self.columns, *self.details), staff)

    def named_cells(self, row: Any, paths: Sequence[str], staff: Staff) -> list[tuple[str, Any]]:
        return [(self.label(path), self.cell(row, path, staff)) for path in paths]

    def tables(self, row: Any, staff: Staff) -> list[Table]:
        return []

    def timeline(self, row: Any, staff: Staff, page: int) -> Timeline:
        return staff_acts_on(row, [act.name for act in (*self.acts, *self.list_acts)], staff, page)

    def neighbours(self, row: Any) -> list[Model | None]:
        """Other records whose acts this one's page offers too."""
        return []

    @property
    def has_long_labels(self) -> bool:
        return self.section is Section.CATALOG

    def is_changing(self, row: Any) -> bool:
        """Whether the page should reload itself."""
        return False

    def label(self, path: str) -> str:
        return field_name(path.rpartition(".")[2], self.opts.model_name)

    def cell(self, row: Any, path: str, staff: Staff) -> str:
        own: Callable[[Any, Staff], str] | None = getattr(self, f"show_{path}", None)
        return own(row, staff) if own else show(row, path, staff)

    def table(self, rows: Sequence[Any], staff: Staff, without: Sequence[str] = ()) -> Table:
        first, *rest = columns = [name for name in self.columns if name not in without]
        cells = [
            [link(url_of(row), self.cell(row, first, staff))]
            + [self.cell(row, name, staff) for name in rest]
            for row in rows
        ]
        return Table(record_name(self.model, plural=True), list(map(self.label, columns)), cells)

    def buttons(self, row: Any, staff: Staff, back: str) -> list[Button]:
        query = urlencode({"next": back})
        return [
            Button(
                f"{model_url(self.model, 'act', row.pk, act.name)}?{query}", act.title, act.is_grave
            )
            for act in self.acts
            if staff.role in act.roles and act.is_offered(row, staff)
        ]

    def filter_form(self, query: Any) -> FilterForm:
        dates = between(self.date_field) if self.date_field else ()
        return FilterForm([*self.filters, *dates], query)

    def button_groups(self, row: Any, staff: Staff) -> list[tuple[str, list[Button]]]:
        groups = (
            (record_name(type(each)), page_of(type(each)).buttons(each, staff, url_of(row)))
            for each in (row, *self.neighbours(row))
            if each
        )
        return [(name, buttons) for name, buttons in groups if buttons]

    def list_buttons(self, staff: Staff, query: str) -> list[Button]:
        return [
            Button(
                f"{model_url(self.model, 'list_act', act.name)}?{query}", act.title, act.is_grave
            )
            for act in self.list_acts
            if staff.role in act.roles
        ]

    def get_urls(self) -> list[URLPattern]:
        return urls_of(self)


def page_of(model: type[Model]) -> Page:
    page = site.get_model_admin(model)
    assert isinstance(page, Page)
    return page


def related(model: type[Model], staff: Staff, search: str = "", **owner: Any) -> Table:
    """The latest rows that belong to a record. `search` finds the rest in their own list."""
    page = page_of(model)
    rows = list(page.rows().filter(**owner)[: RELATED_ROWS + 1 if search else None])
    has_more = search and len(rows) > RELATED_ROWS
    table = page.table(rows[:RELATED_ROWS] if has_more else rows, staff, [*owner, "customer"])
    more_url = list_url(model, q=search) if has_more else ""
    return Table(table.title, table.header, table.rows, more_url)


def register(model: type[Model]) -> Callable[[type[Page]], type[Page]]:
    return admin.register(model, site=site)
