"""Packs, usage prices, top-ups, agents and paid requests."""

from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, YuanField
from billing.admin.acts.catalog import AllowancesField, checked_like_the_api
from billing.admin.acts.customers import meters
from billing.admin.acts.editing import Add
from billing.admin.roles import FINANCE, SUPPORT, Staff
from billing.api.metering import NewUsagePrice
from billing.api.packs import NewPack
from billing.models import Agent, AgentStatus, PaidRequest, Plan, TopUp, UsagePrice
from billing.models.paid_request import OWED
from billing.paid_requests.confirmation import report_fulfilment
from billing.purchases import agents
from billing.purchases.packs import create_pack
from billing.purchases.top_up import stop_top_up
from billing.subscriptions import overage


class AddPack(Add):
    explanation = _("Only the name, and whether it is on sale, can be changed later.")
    allowances = AllowancesField()

    def run(self) -> None:
        self.row = create_pack(now=self.now, **checked_like_the_api(NewPack, self.values))


class SetUsagePrice(Act):
    title = _("Set a usage price")
    explanation = _("Replaces the plan's price for the meter, from each subscriber's next period.")
    roles = FINANCE
    plan = forms.ModelChoiceField(Plan.objects.order_by("code"))
    meter = forms.ChoiceField(choices=meters)
    tiers = forms.CharField(widget=forms.Textarea({"rows": 3}))
    spending_cap = YuanField(required=False)
    bill_after_units = forms.IntegerField(min_value=1, required=False)

    def clean_tiers(self) -> list[dict[str, Any]]:
        steps = [line.split() for line in self.cleaned_data["tiers"].splitlines() if line.strip()]
        if not all(len(step) == 1 or (len(step) == 2 and step[1].isdecimal()) for step in steps):
            raise forms.ValidationError(gettext("Give a price on each line, then its upper limit."))
        return [
            {"unit_amount": price, "up_to": int(to[0][:30]) if to else None} for price, *to in steps
        ]

    def run(self) -> None:
        plan = self.cleaned_data["plan"]
        fields = checked_like_the_api(NewUsagePrice, {**self.values, "plan": plan.id})
        self.row = overage.set_usage_price(now=self.now, **{**fields, "plan": plan})


class RetireUsagePrice(Act):
    title = _("Retire the price")
    explanation = _("From their next period, subscribers cannot use more than their allowance.")
    roles = FINANCE
    is_grave = True

    @classmethod
    def is_offered(cls, row: UsagePrice, staff: Staff) -> bool:
        return row.retired_at is None

    def run(self) -> None:
        overage.retire_usage_price(plan=self.row.plan, meter=self.row.meter, now=self.now)


class StopTopUp(Act):
    title = _("Stop topping up")
    explanation = _("Ends the standing order and its agreement. Only the customer can restart it.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: TopUp, staff: Staff) -> bool:
        return row.ended_at is None

    def run(self) -> None:
        stop_top_up(top_up_id=self.row.id, **self.signed)


class PauseAgent(Act):
    title = _("Pause the agent")
    explanation = _("It can buy nothing until it is resumed.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: Agent, staff: Staff) -> bool:
        return bool(row.status == AgentStatus.ACTIVE)

    def run(self) -> None:
        agents.pause_agent(agent_id=self.row.id, **self.signed)


class ResumeAgent(Act):
    title = _("Resume the agent")
    explanation = _("It can spend the customer's money again, within its limits.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: Agent, staff: Staff) -> bool:
        return bool(row.status == AgentStatus.PAUSED)

    def run(self) -> None:
        agents.resume_agent(agent_id=self.row.id, **self.signed)


class ReportFulfilment(Act):
    title = _("Mark as delivered")
    explanation = _("Tells the channel that the customer got what they paid for. Check that first.")
    roles = SUPPORT
    commits_itself = True

    @classmethod
    def is_offered(cls, row: PaidRequest, staff: Staff) -> bool:
        return row.status in OWED

    def run(self) -> None:
        report_fulfilment(request_id=self.row.id, actor=self.staff.actor, now=self.now)
