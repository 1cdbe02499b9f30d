from django.urls import include, path, re_path
from rest_framework.routers import SimpleRouter

from notifications.api.events import EventViewSet
from notifications.api.inbox import InboxView
from notifications.api.webhooks import DeliveryViewSet, EndpointViewSet
from notifications.short_links import short_link

router = SimpleRouter(trailing_slash=False)
router.register("events", EventViewSet)
router.register("webhook_endpoints", EndpointViewSet)
router.register("webhook_deliveries", DeliveryViewSet)

urlpatterns = [
    path("api/v1/", include(router.urls)),
    re_path(r"^api/v1/customers/(?P<id>[^/\x00]+)/notifications$", InboxView.as_view()),
    path("s/<str:code>", short_link),
]
