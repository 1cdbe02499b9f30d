from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from unfold.sites import UnfoldAdminSite

from billing.admin import sign_in
from billing.admin.cells import Table, link_to, list_url, url_of
from billing.admin.search import find
from billing.admin.vocabulary import record_name
from billing.models import Bill


class ConsoleSite(UnfoldAdminSite):
    index_template = "console/dashboard.html"
    login_template = "console/login.html"

    def extra_context(self, context: dict[str, Any], request: HttpRequest) -> dict[str, Any]:
        return {**context, "is_sandbox": settings.SANDBOX}

    def extra_urls(self) -> list[URLPattern]:
        view = never_cache(csrf_protect(sign_in.second_step))
        return [path("second-step/", view, name="second_step")]

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and not sign_in.owes_code(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if super().has_permission(request) and sign_in.owes_code(request):
            query = urlencode({"next": request.GET.get("next", "")})
            return redirect(f"{reverse('admin:second_step')}?{query}")
        return super().login(request, extra_context)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The menu goes by task, not by app."""
        return []

    def render(
        self, request: HttpRequest, template: str, status: int = 200, **context: Any
    ) -> TemplateResponse:
        context = {**self.each_context(request), **context}
        return TemplateResponse(request, f"console/{template}.html", context, status=status)

    def search(self, request: HttpRequest, extra_context: Any = None) -> Any:
        text, period = request.GET.get("q", ""), request.GET.get("period", "")
        if period:
            return redirect(list_url(Bill, q=text, period=period))
        found = find(text)
        if len(found) == 1:
            return redirect(url_of(found[0]))
        rows = [[link_to(row), record_name(type(row))] for row in found]
        matches = Table(_("Matches"), [_("Record"), _("Kind")], rows)
        return self.render(request, "search", title=_("Search"), query=text, matches=matches)


site = ConsoleSite()
