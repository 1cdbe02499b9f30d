"""One id per request, shared by its reply, its log lines and the history it writes."""

from collections.abc import Callable
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

from config.core.ids import new_id

current_request_id: ContextVar[str] = ContextVar("request_id", default="")

View = Callable[[HttpRequest], HttpResponse]


def request_id_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        token = current_request_id.set(new_id("req"))
        try:
            response = get_response(request)
            response["X-Request-Id"] = current_request_id.get()
            return response
        finally:
            current_request_id.reset(token)

    return middleware
