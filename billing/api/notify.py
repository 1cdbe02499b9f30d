from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from billing.operations import handle_notification
from config.core import clock

MAX_NOTIFICATION_BYTES = 64 * 1024


@csrf_exempt
@require_POST
def alipay_notification(request: HttpRequest) -> HttpResponse:
    """Alipay sends again until the reply is exactly `success`."""
    if len(request.body) > MAX_NOTIFICATION_BYTES:
        return HttpResponse("failure", status=413, content_type="text/plain")
    if handle_notification("alipay", request.body, clock.now()):
        return HttpResponse("success", content_type="text/plain")
    return HttpResponse("failure", status=400, content_type="text/plain")
