"""What is sold, and the rules that collection and the gate follow."""

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from billing.admin.acts import catalog
from billing.admin.acts.editing import Add, Delete, Edit, editor
from billing.admin.filters import containing, one_of
from billing.admin.page import Page, Section, register
from billing.admin.roles import FINANCE, SUPPORT, Staff
from billing.admin.story import meaning_in
from billing.admin.vocabulary import value_name
from billing.models import CollectionPolicy, ErrorCode, Plan
from entitlements.access import default_policy
from entitlements.models import Resource, TierPolicy


def fields_of(model: type[Model], *but: str) -> list[str]:
    skipped = ("id", "created_at", *but)
    return [field.name for field in model._meta.concrete_fields if field.name not in skipped]


@register(Plan)
class Plans(Page):
    section, icon = Section.CATALOG, "sell"
    columns = ("code", "name", "amount", "cycle", "allowances", "channel", "on_sale")
    details = ("intro_amount", "trial_days", "refill", "resources", "group", "id")
    filters = (containing("code", "name"),)
    order = ("code",)
    acts = (
        editor(
            catalog.EditPlan,
            Plan,
            ["name", "amount", "allowances", "resources", "trial_days", "intro_amount", "on_sale"],
            FINANCE,
        ),
        catalog.ApplyPrice,
    )
    list_acts = (
        editor(
            catalog.AddPlan,
            Plan,
            [
                *("code", "name", "amount", "interval", "interval_count", "allowances", "refill"),
                *("resources", "channel", "group", "trial_days", "intro_amount", "on_sale"),
            ],
            FINANCE,
        ),
    )

    def show_cycle(self, row: Plan, staff: Staff) -> str:
        return f"{row.interval_count} × {value_name(row.interval, 'interval')}"


@register(Resource)
class Resources(Page):
    section, icon = Section.CATALOG, "smart_toy"
    columns = ("code", "meter", "cost_class", "unit", "observe_only")
    facts = fields_of(Resource)
    filters = (containing("code", "meter"),)
    order = ("code",)
    acts = (editor(Edit, Resource, fields_of(Resource, "code", "meter")),)
    list_acts = (editor(Add, Resource, fields_of(Resource)),)


@register(CollectionPolicy)
class CollectionPolicies(Page):
    section, icon = Section.CATALOG, "event_repeat"
    columns = ("plan", "notice_days", "lead_days", "retry_minutes", "hold_days")
    facts = fields_of(CollectionPolicy)
    acts = (editor(Edit, CollectionPolicy, fields_of(CollectionPolicy, "plan")), Delete)
    list_acts = (editor(Add, CollectionPolicy, fields_of(CollectionPolicy)),)

    def rows(self) -> QuerySet[CollectionPolicy]:
        CollectionPolicy.objects.get_or_create(plan=None)
        return super().rows()

    def heading(self, row: CollectionPolicy) -> str:
        return row.plan.name if row.plan else _("Default")

    def show_plan(self, row: CollectionPolicy, staff: Staff) -> str:
        return self.heading(row)


@register(TierPolicy)
class TierPolicies(Page):
    section, icon = Section.CATALOG, "stairs"
    columns = (
        *("scope", "restricted_after_hours", "suspended_after_hours", "terminated_after_hours"),
        "grace_high_cost_calls_per_day",
    )
    facts = fields_of(TierPolicy)
    acts = (
        editor(Edit, TierPolicy, fields_of(TierPolicy, "plan_code", "cohort")),
        catalog.DeleteTierPolicy,
    )
    list_acts = (editor(catalog.AddTierPolicy, TierPolicy, fields_of(TierPolicy)),)

    def rows(self) -> QuerySet[TierPolicy]:
        default_policy()
        return super().rows()

    def heading(self, row: TierPolicy) -> str:
        return " / ".join(filter(None, [row.plan_code, row.cohort])) or _("Default")

    def show_scope(self, row: TierPolicy, staff: Staff) -> str:
        return self.heading(row)


@register(ErrorCode)
class ErrorCodes(Page):
    section, icon = Section.CATALOG, "error"
    columns = ("code", "failure_class", "explanation", "retry_limit", "deadline_hours", "notifies")
    filters = (containing("code", "meaning", "meaning_zh"), one_of(ErrorCode, "failure_class"))
    order = ("code",)
    acts = (editor(Edit, ErrorCode, fields_of(ErrorCode, "provider", "code"), SUPPORT),)

    def show_explanation(self, row: ErrorCode, staff: Staff) -> str:
        return meaning_in(row)
