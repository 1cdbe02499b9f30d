"""Plans, resources and policies."""

from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework.serializers import Serializer

from billing.admin.acts.base import Act, Outcome, choice_of
from billing.admin.acts.editing import Add, Delete, Edit
from billing.admin.roles import FINANCE, Staff
from billing.api.plans import NewPlan, PlanChanges
from billing.models import Interval, Plan
from billing.subscriptions import plans
from config.api.errors import first_problem
from config.core.errors import DomainError
from entitlements.models import TierPolicy


class AllowancesField(forms.CharField):
    """A line for each meter, such as `tokens 1000`."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{meter} {quantity}" for meter, quantity in value.items())
        return value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((self.prepare_value(initial) or "").split() != (data or "").split())

    def clean(self, value: Any) -> Any:
        allowances: dict[str, int] = {}
        for line in filter(str.strip, (super().clean(value)).splitlines()):
            meter, _space, quantity = " ".join(line.split()).rpartition(" ")
            meter, quantity = meter.rstrip(":：= "), quantity.replace(",", "")
            if not (meter and quantity.isdecimal() and len(quantity) < 19) or meter in allowances:
                raise forms.ValidationError(gettext("Give each meter once, as in: tokens 1000"))
            allowances[meter] = int(quantity)
        return allowances


def checked_like_the_api(
    serializer: type[Serializer[Any]], values: dict[str, Any]
) -> dict[str, Any]:
    checked = serializer(data=values)
    if not checked.is_valid():
        name, problem = first_problem(checked.errors)
        raise DomainError(problem, param=(name or "").partition(".")[0])
    return dict(checked.validated_data)


class AddPlan(Add):
    explanation = _("The code, period, channel and group cannot be changed later.")
    allowances = AllowancesField(required=False)
    channel = choice_of("channel", plans.plan_channels())
    refill = choice_of("refill", ["", "day", "week", "month"], required=False)

    def prepare(self) -> None:
        self.initial["interval"] = Interval.MONTH.value

    def run(self) -> None:
        fields = checked_like_the_api(NewPlan, {**self.values, "currency": "CNY"})
        self.row = plans.create_plan(now=self.now, **fields)


class EditPlan(Edit):
    explanation = _("Bills already issued, and existing subscribers' prices, stay as they are.")
    allowances = AllowancesField(required=False)

    def run(self) -> None:
        plans.update_plan(self.row, **checked_like_the_api(PlanChanges, self.values))


class ApplyPrice(Act):
    title = _("Move subscribers to this price")
    explanation = _(
        "Everyone on an older price is told of the change, and pays this one from their next "
        "renewal that leaves time for the notice."
    )
    roles = FINANCE
    is_grave = commits_itself = True
    row: Plan

    def run(self) -> Outcome:
        moved = plans.apply_price_to_subscribers(self.row, actor=self.staff.actor, now=self.now)
        return gettext("Subscriptions moved: %(count)d.") % {"count": moved}


class AddTierPolicy(Add):
    def clean_plan_code(self) -> str:
        code: str = self.cleaned_data["plan_code"]
        if code and not Plan.objects.filter(code=code).exists():
            raise forms.ValidationError(gettext("No plan has this code."))
        return code


class DeleteTierPolicy(Delete):
    @classmethod
    def is_offered(cls, row: TierPolicy, staff: Staff) -> bool:
        return bool(row.plan_code or row.cohort)
