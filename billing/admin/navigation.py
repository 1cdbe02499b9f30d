from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from billing.admin.cells import list_url
from billing.admin.page import Page, Section
from billing.admin.roles import staff_of
from billing.admin.site import site
from billing.admin.vocabulary import record_name, value_name

ALWAYS_OPEN = (Section.DAILY, Section.SANDBOX)


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    home = reverse("admin:index")
    items: dict[Section, list[dict[str, Any]]] = {section: [] for section in Section}
    items[Section.DAILY].append(
        {
            "title": _("Dashboard"),
            "icon": "monitoring",
            "link": home,
            "active": request.path == home,
        }
    )
    for page in site._registry.values():
        if isinstance(page, Page) and page.section and staff_of(request).role in page.roles:
            items[page.section].append(_item(page, request))
    return [
        {
            "title": "" if section is Section.DAILY else value_name(section, "section"),
            "collapsible": section not in ALWAYS_OPEN,
            "items": items[section],
        }
        for section in Section
    ]


def _item(page: Page, request: HttpRequest) -> dict[str, Any]:
    url, title = list_url(page.model), record_name(page.model, plural=True)
    if waiting := page.waiting():
        title = format_html('{} <b class="count">{}</b>', title, "99+" if waiting > 99 else waiting)
    return {"title": title, "icon": page.icon, "link": url, "active": request.path.startswith(url)}


def account_links(request: HttpRequest) -> list[dict[str, str]]:
    return [
        {"title": _("Change password"), "link": reverse("admin:password_change")},
        {"title": _("Two-step sign-in"), "link": reverse("admin:second_step")},
    ]
