from django.urls import URLPattern, path

from entitlements.api import express
from entitlements.api.grants import Grants
from entitlements.api.reservations import Entitlement, Reservations
from entitlements.api.setup import Resources, TierPolicies
from entitlements.api.usage import Usage

COLLECTION = {"get": "list", "post": "create"}
RECORD = {"get": "retrieve"}
SETTING = {**RECORD, "patch": "partial_update"}


def reservation_action(route: str, name: str) -> URLPattern:
    ordinary = Reservations.as_view({"post": name})
    return path(f"{route}/{name}", express.express(ordinary, getattr(express, name)))


# The busiest come first.
urlpatterns = [
    path("reservations", express.express(Reservations.as_view(COLLECTION), express.reserve)),
    reservation_action("reservations/<pk>", "settle"),
    reservation_action("reservations/<pk>", "release"),
    reservation_action("reservations/<pk>", "extend"),
    reservation_action("reservations", "check"),
    path("usage", express.express(Usage.as_view(COLLECTION), express.report_usage)),
    path("customers/<str:id>/entitlement", Entitlement.as_view()),
    path("reservations/<pk>", Reservations.as_view(RECORD)),
    path("usage/summary", Usage.as_view({"get": "summary"}, filter_backends=[])),
    path("usage/<pk>", Usage.as_view(RECORD)),
    path("grants", Grants.as_view(COLLECTION)),
    path("grants/<pk>", Grants.as_view(RECORD)),
    path("resources", Resources.as_view(COLLECTION)),
    path("resources/<path:pk>", Resources.as_view(SETTING)),
    path("tier_policies", TierPolicies.as_view(COLLECTION)),
    path("tier_policies/<pk>", TierPolicies.as_view({**SETTING, "delete": "destroy"})),
]
