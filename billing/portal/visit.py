"""Who is looking. The signed address is the only credential, so forms need no CSRF token."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any

from django.conf import settings
from django.core.signing import BadSignature
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.utils import translation
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from billing.channels.protocol import Client
from billing.models import Customer
from billing.portal import words
from billing.portal.new_link import send_new_link
from billing.portal.pulse import pulse_of
from config.core import clock
from config.core.errors import DomainError
from config.core.portal_links import read_token

ACTOR = "customer"
LANGUAGE_COOKIE = "portal_language"
# Most acts call the channel, whose rate limit all customers share.
ACTS_PER_MINUTE = 30
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
}

View = Callable[..., HttpResponse]


class TooManyActs(DomainError):
    code = "too_many_acts"


@dataclass(frozen=True)
class Visit:
    request: HttpRequest
    customer: Customer
    now: datetime
    # The main page's path. Every other page lies below it.
    home: str
    # Read before anything is shown, so that no later change is missed.
    pulse: str

    @property
    def acting(self) -> dict[str, Any]:
        return {"actor": ACTOR, "now": self.now}

    @property
    def is_post(self) -> bool:
        return self.request.method == "POST"

    @property
    def form_data(self) -> QueryDict | None:
        return self.request.POST if self.is_post else None

    @property
    def client(self) -> Client:
        return Client.WAP if "Mobi" in self.request.headers.get("User-Agent", "") else Client.WEB

    def show(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        context = {"home": self.home, "pulse": self.pulse, **context}
        return show(self.request, template, status, **context)

    def go(self, page: str = "", done: str = "") -> HttpResponse:
        return HttpResponseRedirect(self.home + page + (f"?done={done}" if done else ""))

    def count_act(self) -> None:
        acts = _acts_during(int(time.time() // 60))
        acts[self.customer.sequence] += 1
        if acts[self.customer.sequence] > ACTS_PER_MINUTE:
            raise TooManyActs("Wait a minute.")


@lru_cache(maxsize=1)
def _acts_during(minute: int) -> Counter[str]:
    return Counter()


def show(request: HttpRequest, template: str, status: int = 200, **context: Any) -> HttpResponse:
    shared = {
        "merchant": settings.MERCHANT_NAME,
        "sandbox": settings.SANDBOX,
        "offers": settings.PORTAL_OFFERS,
        "zone": words.time_zone(),
        "done": words.DONE.get(request.GET.get("done", "")),
        "problem": words.PROBLEMS.get(request.GET.get("problem", "")),
    }
    return render(request, f"portal/{template}.html", shared | context, status=status)


def _chosen_language(request: HttpRequest) -> str | None:
    choices = request.GET.get("language"), request.COOKIES.get(LANGUAGE_COOKIE)
    return next((code for code in choices if code in dict(settings.LANGUAGES)), None)


def public_page(view: View) -> View:
    """Keeps the address out of caches, search engines and other sites' logs."""

    @csrf_exempt
    @never_cache
    @wraps(view)
    def page(request: HttpRequest, **arguments: str) -> HttpResponse:
        if language := _chosen_language(request):
            translation.activate(language)
        try:
            response = view(request, **arguments)
        except Http404:
            response = show(request, "not_found", 404)
        if language and "language" in request.GET:
            response.set_cookie(LANGUAGE_COOKIE, language, path="/portal/", samesite="Lax")
        for name, value in HEADERS.items():
            response[name] = value
        return response

    return page


def customer_page(*methods: str) -> Callable[[View], View]:
    """The view gets a Visit. What it refuses is explained on the main page."""

    def decorate(view: View) -> View:
        @wraps(view)
        def page(request: HttpRequest, token: str, **arguments: str) -> HttpResponse:
            visit = begin_visit(request, token)
            if isinstance(visit, HttpResponse):
                return visit
            try:
                if visit.is_post:
                    visit.count_act()
                allowed = [*methods, "HEAD"] if "GET" in methods else list(methods)
                if request.method not in allowed:
                    return visit.go()
                return view(visit, **arguments)
            except DomainError as error:
                code = error.code if error.code in words.PROBLEMS else "conflict"
                return visit.go(f"?problem={code}")

        return public_page(require_http_methods(["GET", "HEAD", "POST"])(page))

    return decorate


def begin_visit(request: HttpRequest, token: str) -> Visit | HttpResponse:
    """An expired link gets the page that offers a new one, and nothing else."""
    try:
        ticket = read_token(token)
    except BadSignature:
        raise Http404 from None
    customers = Customer.objects.select_related("recipient").filter(recipient__erased_at=None)
    if (customer := customers.filter(id=ticket.customer_id).first()) is None:
        raise Http404
    translation.activate(_chosen_language(request) or customer.recipient.locale)
    now = clock.now()
    if now < ticket.expires_at:
        return Visit(request, customer, now, f"/portal/{token}/", pulse_of(customer))
    asked = "new_link" in request.POST
    return show(request, "expired", 410, asked=asked, sent=asked and send_new_link(customer, now))


@public_page
def no_such_page(request: HttpRequest) -> HttpResponse:
    raise Http404
