from django.conf import settings
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularSwaggerView

from config.core import monitoring
from config.core.api.schema import schema_view

urlpatterns = [
    path("api/v1/", include("entitlements.api.urls")),
    path("", include("notifications.urls")),
    path("", include("billing.urls")),
    path("healthz", monitoring.healthz),
    path("readyz", monitoring.readyz),
    path("metrics", monitoring.MetricsView.as_view()),
    path("api/schema", schema_view, name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(throttle_classes=[])),
    path("admin/", include("billing.admin.urls")),
    path("", RedirectView.as_view(url="/admin/")),
]
if settings.SANDBOX:
    urlpatterns.append(path("", include("billing.sandbox.urls")))

handler404 = "config.core.api.errors.not_found"
handler500 = "config.core.api.errors.server_error"
