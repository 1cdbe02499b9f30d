"""What every record's pages share: a list, a detail page, and the acts on either.

Nothing is edited in place. Every change is an act, which calls an operation.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from billing.admin.acts.base import Act, Outcome
from billing.admin.cells import BY_ID, Table, field_of, link, list_url, model_url, show, url_of
from billing.admin.filters import Filter, FilterForm, between
from billing.admin.roles import EVERYONE, Roles, Staff, staff_of
from billing.admin.sign_in import next_url
from billing.admin.site import site
from billing.admin.story import Story
from billing.admin.timeline import Timeline, staff_acts_on
from billing.admin.vocabulary import field_name, record_name, word
from config.core.errors import DomainError

PAGE_SIZE = 50
LAST_PAGE = 200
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

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        views: dict[str, tuple[str, Callable[..., HttpResponse]]] = {
            "changelist": ("", self.list_view),
            "list_act": ("do/<slug:name>/", self.act_view),
            "change": ("<path:pk>/change/", self.detail_view),
            "act": ("<path:pk>/do/<slug:name>/", self.act_view),
        }
        return [
            path(route, site.admin_view(self._for_readers(view)), name=f"{prefix}_{name}")
            for name, (route, view) in views.items()
        ]

    def _for_readers(self, view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        def guarded(request: HttpRequest, **kwargs: str) -> HttpResponse:
            staff = staff_of(request)
            return view(request, staff, **kwargs) if staff.role in self.roles else refusal(request)

        return guarded

    def _fetch(self, pk: str) -> Any:
        try:
            return self.rows().get(pk=pk)
        except (self.model.DoesNotExist, ValueError, ValidationError):
            raise Http404 from None

    def _render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        parent = link(list_url(self.model), record_name(self.model, plural=True))
        return site.render(request, template, parent=parent, **context)

    def list_view(self, request: HttpRequest, staff: Staff) -> HttpResponse:
        form, number = self.filter_form(request.GET), page_number(request)
        rows = self.ordered(self.rows().filter(form.matching(staff.now)), form.cleaned_data)
        # One more than fits says whether there is a next page, so nothing is ever counted.
        found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
        buttons = [
            Button(
                f"{model_url(self.model, 'list_act', act.name)}?{request.GET.urlencode()}",
                act.title,
                act.is_grave,
            )
            for act in self.list_acts
            if staff.role in act.roles
        ]
        return site.render(
            request,
            "list",
            title=record_name(self.model, plural=True),
            introduction=self.introduction(staff),
            form=form,
            table=self.table(found[:PAGE_SIZE], staff),
            buttons=buttons,
            number=number,
            has_more=len(found) > PAGE_SIZE and number < LAST_PAGE,
        )

    def detail_view(self, request: HttpRequest, staff: Staff, pk: str) -> HttpResponse:
        row, number = self._fetch(pk), page_number(request)
        groups = [
            (record_name(type(each)), page_of(type(each)).buttons(each, staff, url_of(row)))
            for each in (row, *self.neighbours(row))
            if each
        ]
        timeline = self.timeline(row, staff, number)
        return self._render(
            request,
            "detail",
            title=self.heading(row),
            story=self.story(row, staff),
            facts=self.facts_of(row, staff),
            tables=[table for table in self.tables(row, staff) if table.rows],
            timeline=timeline,
            groups=[(name, buttons) for name, buttons in groups if buttons],
            number=number,
            has_more=timeline.has_more,
            has_long_labels=self.section is Section.CATALOG,
            is_changing=self.is_changing(row),
        )

    def act_view(self, request: HttpRequest, staff: Staff, name: str, pk: str = "") -> HttpResponse:
        kind = next((a for a in (self.acts if pk else self.list_acts) if a.name == name), None)
        if kind is None:
            raise Http404
        if staff.role not in kind.roles:
            return refusal(request)
        row = self._fetch(pk) if pk else None
        back = next_url(request, url_of(row) if row else list_url(self.model))
        if row and not kind.is_offered(row, staff):
            messages.error(request, _("That is not possible in the record's present state."))
            return redirect(back)
        # Its own copy, because a model form changes its instance even when it is refused.
        own = {"row": self._fetch(pk) if pk else None, "staff": staff, "query": request.GET}
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        act = kind(*sent, **own)
        is_done, outcome = _submit(act, request)
        if isinstance(outcome, HttpResponse):
            return outcome
        if is_done and not isinstance(outcome, list):
            messages.success(request, outcome or _("Done: %(act)s.") % {"act": act.title})
            return redirect(self._after(act, row, back))
        return self._render(
            request,
            "act",
            title=act.title,
            subject=self.heading(row) if row else "",
            story=self.story(row, staff) if row else None,
            act=act,
            is_done=is_done,
            tables=outcome,
            back=back,
            token=secrets.token_hex(16),
        )

    def _after(self, act: Act, row: Model | None, back: str) -> str:
        """An act that made a record leads to it, and one that deleted its own to the list."""
        if act.row == row:
            return back
        return url_of(act.row) if act.row else list_url(self.model)


def _submit(act: Act, request: HttpRequest) -> tuple[bool, Outcome]:
    """Says whether the act was performed."""
    wants_preview = "preview" in request.POST
    act.fields["reason"].required &= not wants_preview
    if act.is_valid():
        try:
            if wants_preview:
                return False, act.preview()
            return True, act.perform(request.POST.get("token", "")[:64] or secrets.token_hex(16))
        except DomainError as error:
            act.refuse(error)
    return False, None


def refusal(request: HttpRequest) -> HttpResponse:
    return site.render(request, "refused", 403, title=_("Not allowed"))


def page_number(request: HttpRequest) -> int:
    text = request.GET.get("page", "")[:4]
    return min(max(int(text), 1), LAST_PAGE) if text.isdecimal() else 1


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
