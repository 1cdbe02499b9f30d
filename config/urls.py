from django.conf import settings
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularSwaggerView

from config.api.schema import schema_view
from config.server import monitoring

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

handler404 = "config.api.errors.not_found"
handler500 = "config.api.errors.server_error"
