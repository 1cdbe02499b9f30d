"""Who may act, and what they did."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django_otp.plugins.otp_totp.models import TOTPDevice

from billing.admin.acts import access
from billing.admin.acts.editing import editor
from billing.admin.filters import containing, identified
from billing.admin.page import Page, Section, register
from billing.admin.roles import ADMINISTRATORS, FINANCE, Staff, role_of
from billing.admin.timeline import event_name
from billing.admin.vocabulary import value_name
from billing.models import History
from billing.models.history import STAFF_ACT
from config.core.models import ApiKey


@register(History)
class AuditLog(Page):
    section, icon = Section.ACCESS, "history"
    roles = FINANCE
    columns = ("at", "actor", "action", "record_id", "customer_id", "reason")
    details = ("bill_id", "request_id")
    filters = (identified(customer="customer_id", bill="record_id", subscription="record_id"),)

    def rows(self) -> QuerySet[History]:
        return super().rows().filter(action__startswith=STAFF_ACT)

    def heading(self, row: History) -> str:
        return event_name(row.action)

    def show_action(self, row: History, staff: Staff) -> str:
        return self.heading(row)


@register(User)
class Colleagues(Page):
    section, icon = Section.ACCESS, "badge"
    roles = ADMINISTRATORS
    columns = ("username", "role", "is_active", "has_authenticator", "last_login")
    filters = (containing("username"),)
    order = ("username",)
    acts = (access.ChangeRole, access.ResetSignIn)
    list_acts = (editor(access.AddStaff, User, ["username"]),)

    def rows(self) -> QuerySet[Any]:
        device = TOTPDevice.objects.filter(user=OuterRef("pk"), confirmed=True)
        users: QuerySet[Any] = super().rows().annotate(has_authenticator=Exists(device))
        return users.prefetch_related("groups")

    def show_role(self, row: User, staff: Staff) -> str:
        return value_name(role_of(row), "role")


@register(ApiKey)
class ApiKeys(Page):
    section, icon = Section.ACCESS, "key"
    roles = ADMINISTRATORS
    columns = ("name", "scope", "subject", "created_at", "revoked_at")
    filters = (containing("name"),)
    acts = (access.RevokeApiKey,)
    list_acts = (access.AddApiKey,)
