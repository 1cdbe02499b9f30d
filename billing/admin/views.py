"""The list, the detail page and the confirmation page that every kind of record has."""

import secrets
from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from billing.admin.acts.base import Act, Outcome
from billing.admin.cells import link, list_url, url_of
from billing.admin.roles import Staff, staff_of
from billing.admin.sign_in import next_url
from billing.admin.site import site
from billing.admin.vocabulary import record_name
from config.core.errors import DomainError

if TYPE_CHECKING:
    from billing.admin.page import Page

PAGE_SIZE = 50
LAST_PAGE = 200
View = Callable[..., HttpResponse]


def urls_of(page: "Page") -> list[URLPattern]:
    views: dict[str, tuple[str, View]] = {
        "changelist": ("", list_view),
        "list_act": ("do/<slug:name>/", act_view),
        "change": ("<path:pk>/change/", detail_view),
        "act": ("<path:pk>/do/<slug:name>/", act_view),
    }
    prefix = f"{page.opts.app_label}_{page.opts.model_name}"
    return [
        path(route, site.admin_view(_for_readers(page, view)), name=f"{prefix}_{name}")
        for name, (route, view) in views.items()
    ]


def _for_readers(page: "Page", view: View) -> View:
    def guarded(request: HttpRequest, **kwargs: str) -> HttpResponse:
        staff = staff_of(request)
        if staff.role not in page.roles:
            return _refusal(request)
        try:
            return view(page, request, staff, **kwargs)
        except Http404:
            return site.render(
                request, "search", 404, title=_("Search"), query=kwargs.get("pk", "")
            )

    return guarded


def list_view(page: "Page", request: HttpRequest, staff: Staff) -> HttpResponse:
    form, number = page.filter_form(request.GET), _page_number(request)
    rows = page.ordered(page.rows().filter(form.matching(staff.now)), form.cleaned_data)
    # One more than fits says whether there is a next page, so nothing is ever counted.
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    return site.render(
        request,
        "list",
        title=record_name(page.model, plural=True),
        introduction=page.introduction(staff),
        form=form,
        table=page.table(found[:PAGE_SIZE], staff),
        buttons=page.list_buttons(staff, request.GET.urlencode()),
        number=number,
        has_more=len(found) > PAGE_SIZE and number < LAST_PAGE,
    )


def detail_view(page: "Page", request: HttpRequest, staff: Staff, pk: str) -> HttpResponse:
    row, number = _fetch(page, pk), _page_number(request)
    timeline = page.timeline(row, staff, number)
    return site.render(
        request,
        "detail",
        parent=_parent(page),
        title=page.heading(row),
        story=page.story(row, staff),
        facts=page.facts_of(row, staff),
        tables=[table for table in page.tables(row, staff) if table.rows],
        timeline=timeline,
        groups=page.button_groups(row, staff),
        number=number,
        has_more=timeline.has_more,
        has_long_labels=page.has_long_labels,
        is_changing=page.is_changing(row),
    )


def act_view(
    page: "Page", request: HttpRequest, staff: Staff, name: str, pk: str = ""
) -> HttpResponse:
    kind = next((act for act in (page.acts if pk else page.list_acts) if act.name == name), None)
    if kind is None:
        raise Http404
    if staff.role not in kind.roles:
        return _refusal(request)
    row = _fetch(page, pk) if pk else None
    back = next_url(request, url_of(row) if row else list_url(page.model))
    if row and not kind.is_offered(row, staff):
        messages.error(request, _("That is not possible in the record's present state."))
        return redirect(back)
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    # It gets a copy, because a model form changes its instance even when it is refused.
    act = kind(*sent, row=copy(row), staff=staff, query=request.GET)
    is_done, outcome = _submit(act, request)
    if isinstance(outcome, HttpResponse):
        return outcome
    if is_done and not isinstance(outcome, list):
        messages.success(request, outcome or _("Done: %(act)s.") % {"act": act.title})
        if act.row == row:
            return redirect(back)
        # An act that made a record leads to it, and one that deleted its own to the list.
        return redirect(url_of(act.row) if act.row else list_url(page.model))
    return site.render(
        request,
        "act",
        parent=_parent(page),
        title=act.title,
        subject=page.heading(row) if row else "",
        story=page.story(row, staff) if row else None,
        act=act,
        is_done=is_done,
        tables=outcome,
        back=back,
        token=secrets.token_hex(16),
    )


def _submit(act: Act, request: HttpRequest) -> tuple[bool, Outcome]:
    """Says whether the act was performed."""
    wants_preview = "preview" in request.POST
    act.fields["reason"].required &= not wants_preview
    if act.is_valid():
        try:
            if wants_preview:
                return False, act.preview()
            return True, act.perform(request.POST.get("token") or secrets.token_hex(16))
        except DomainError as error:
            act.refuse(error)
    return False, None


def _fetch(page: "Page", pk: str) -> Any:
    try:
        return page.rows().get(pk=pk)
    except (page.model.DoesNotExist, ValueError, ValidationError):
        raise Http404 from None


def _parent(page: "Page") -> str:
    return link(list_url(page.model), record_name(page.model, plural=True))


def _refusal(request: HttpRequest) -> HttpResponse:
    return site.render(request, "refused", 403, title=_("Not allowed"))


def _page_number(request: HttpRequest) -> int:
    text = request.GET.get("page", "")[:4]
    return min(max(int(text), 1), LAST_PAGE) if text.isdecimal() else 1
