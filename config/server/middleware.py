"""The front door. Programs' calls go from here straight to their view; only pages go on through
sessions, CSRF and the rest.
"""

import logging
import select
import time
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError, connections
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver
from django.utils import translation

from config.api.errors import error_response
from config.core.errors import DomainError
from config.core.ids import new_id
from config.core.request_id import current_request_id

logger = logging.getLogger("tideover.request")

View = Callable[[HttpRequest], HttpResponse]
FOR_PROGRAMS = ("/api/v1/", "/channels/", "/healthz", "/readyz", "/metrics")


class BodyTooLarge(DomainError):
    code = "body_too_large"
    status = 413


def _refuse_bad_envelope(request: HttpRequest) -> None:
    is_upload = request.path_info.startswith("/admin/")
    limit = settings.MAX_UPLOAD_BYTES if is_upload else settings.MAX_BODY_BYTES
    length = str(request.META.get("CONTENT_LENGTH", ""))
    if length.isdecimal() and int(length) > limit:
        raise BodyTooLarge(f"Send a body of at most {limit} bytes.")
    if "\0" in request.path_info or "%00" in request.META.get("QUERY_STRING", ""):
        raise DomainError("The address holds a NUL character.")


def _drop_dead_connection() -> None:
    """An idle connection has something to read only when the server has hung up on it."""
    database = connections["default"]
    if database.connection is None:
        return
    if not database.connection.closed:
        poller = select.poll()
        poller.register(database.connection.fileno(), select.POLLIN)
        if not poller.poll(0):
            return
    database.close()


def _call_view(request: HttpRequest) -> HttpResponse:
    if translation.get_language() != "en":
        translation.activate("en")
    try:
        match = request.resolver_match = get_resolver().resolve(request.path_info)
    except Resolver404:
        return error_response(404, "not_found", "No such address. None ends with a slash.")
    response: HttpResponse = match.func(request, *match.args, **match.kwargs)
    if hasattr(response, "render"):
        response.render()
    if response.status_code == 405 and not response.content:
        allowed = response["Allow"]
        response = error_response(405, "method_not_allowed", f"Use {allowed}.")
        response["Allow"] = allowed
    response["X-Content-Type-Options"] = "nosniff"
    return response


def _respond(request: HttpRequest, show_page: View) -> HttpResponse:
    try:
        _refuse_bad_envelope(request)
        _drop_dead_connection()
        view = _call_view if request.path_info.startswith(FOR_PROGRAMS) else show_page
        return view(request)
    except DomainError as error:
        return error_response(error.status, error.code, error.message, error.param, **error.details)
    except (InterfaceError, OperationalError):
        logger.exception("The database is unavailable")
        return error_response(503, "unavailable", "Try again with the same Idempotency-Key.")


def request_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # It stays set afterwards, for the 500 reply and its log line.
        request_id = new_id("req")
        current_request_id.set(request_id)
        started = time.monotonic()
        response = _respond(request, get_response)
        response["X-Request-Id"] = request_id
        status = response.status_code
        # A refusal at the gate is everyday business.
        level = logging.INFO if status >= 400 and status != 402 else logging.DEBUG
        milliseconds = (time.monotonic() - started) * 1000
        logger.log(level, "%s %s %d %.0f ms", request.method, request.path, status, milliseconds)
        return response

    return middleware
