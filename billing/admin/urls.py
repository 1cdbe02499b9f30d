from importlib import import_module

from django.conf import settings
from django.urls import path
from django.views.i18n import set_language

from billing.admin.site import site

for module in settings.CONSOLE_PAGES:
    import_module(module)

urlpatterns = [
    path("language/", set_language, name="set_language"),
    path("", site.urls),
]
