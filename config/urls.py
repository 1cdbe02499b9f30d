from django.conf import settings
from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("entitlements.api.urls")),
    path("", include("notifications.urls")),
    path("", include("billing.urls")),
    path("admin/", admin.site.urls),
]
if settings.SANDBOX:
    urlpatterns.append(path("", include("billing.sandbox.urls")))
