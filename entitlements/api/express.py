"""The busy calls, answered in one round trip that checks the API key too.

Anything unusual (another method, a bad key or body, a reply to be stored) is passed to the
ordinary view, so both ways give the same answers.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from rest_framework.request import Request

from config.core.api.idempotency import idempotency_key
from config.core.api.parsing import read_json
from config.core.errors import DomainError
from config.core.keys import key_digest
from entitlements import gate
from entitlements.errors import Refused
from entitlements.inputs import Extension, Input, ReservationRequest, Settlement, UsageBatch, read
from entitlements.intake import take_usage

Body = dict[str, Any]
View = Callable[..., HttpResponseBase]


def reserve(data: Body, digest: str | None, request: HttpRequest | Request) -> Body:
    return gate.reserve(read(ReservationRequest, data), idempotency_key(request), digest)


def check(data: Body, digest: str | None) -> Body:
    return gate.check(read(ReservationRequest, data), digest)


def extend(data: Body, digest: str | None, pk: str) -> Body:
    return gate.extend(pk, read(Extension, data), digest)


def settle(data: Body, digest: str | None, pk: str) -> Body:
    return gate.settle(pk, read(Settlement, data), digest)


def release(data: Body, digest: str | None, pk: str) -> Body:
    read(Input, data)
    return gate.release(pk, digest)


def report_usage(data: Body, digest: str | None) -> Body:
    results = take_usage(read(UsageBatch, data).events, digest)
    return {"data": results, "rejected": sum(each["status"] == "rejected" for each in results)}


def express(ordinary: View, operation: Callable[..., Body]) -> View:
    # A reservation stores its key itself.
    creates = operation is reserve

    @wraps(ordinary)
    def view(request: HttpRequest, **path: Any) -> HttpResponseBase:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        stores_reply = "HTTP_IDEMPOTENCY_KEY" in request.META and not creates
        if request.method != "POST" or scheme != "Bearer" or stores_reply:
            return ordinary(request, **path)
        arguments = {"request": request} if creates else path
        try:
            body = operation(read_json(request.body), key_digest(secret), **arguments)
        except Refused:
            raise
        except DomainError:
            return ordinary(request, **path)
        return HttpResponse(
            orjson.dumps(body), status=201 if creates else 200, content_type="application/json"
        )

    return view
