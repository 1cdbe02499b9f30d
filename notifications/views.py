from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from config.core.errors import NotFound
from config.server.client_address import client_address
from notifications.short_links import TooManyWrongCodes, follow_code


@require_safe
@never_cache
def short_link(request: HttpRequest, code: str) -> HttpResponse:
    try:
        return HttpResponseRedirect(follow_code(code, client_address(request)))
    except (NotFound, TooManyWrongCodes) as error:
        context = {"throttled": isinstance(error, TooManyWrongCodes)}
        return render(request, "notifications/wrong_link.html", context, status=error.status)
