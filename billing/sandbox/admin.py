"""The console's sandbox page: the clock, and the gateway's faults."""

from datetime import timedelta

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, choice_of
from billing.admin.cells import NOTHING, link, model_url, when
from billing.admin.page import Page, Section, register
from billing.admin.roles import Staff
from billing.models import Customer
from billing.sandbox import controls
from billing.sandbox.controls.faults import NO_FUNDS
from billing.sandbox.models import Fault, FaultKind
from config.core import clock


class SandboxAct(Act):
    def prepare(self) -> None:
        self.fields["reason"].required = False


class MoveClock(SandboxAct):
    title = _("Move the clock")
    explanation = _("Does all the work that falls due on the way. The clock never goes back.")
    commits_itself = True
    days = forms.IntegerField(min_value=0, max_value=366, initial=1)
    hours = forms.IntegerField(min_value=0, max_value=1000, initial=0)
    minutes = forms.IntegerField(min_value=0, max_value=1000, initial=0)
    ticking = forms.BooleanField(required=False, initial=True)

    def run(self) -> Outcome:
        span = {name: self.cleaned_data[name] for name in ("days", "hours", "minutes")}
        controls.move_clock(clock.now() + timedelta(**span), ticking=self.cleaned_data["ticking"])
        return gettext("Business time is %(time)s.") % {"time": when(clock.now())}


class InjectFault(SandboxAct):
    title = _("Inject a fault")
    explanation = _("The simulated gateway misbehaves on the customer's next charges.")
    customer = forms.CharField(max_length=255, required=False)
    kind = choice_of("fault", FaultKind.values)
    code = forms.CharField(max_length=100, initial=NO_FUNDS)
    times = forms.IntegerField(min_value=1, max_value=10**6, initial=1, required=False)
    delay_seconds = forms.IntegerField(min_value=0, max_value=10**6, initial=60)

    def run(self) -> None:
        controls.inject(**self.values)


class ClearFaults(SandboxAct):
    title = _("Clear all faults")

    def run(self) -> None:
        controls.clear_faults()


@register(Fault)
class Faults(Page):
    section, icon = Section.SANDBOX, "science"
    columns = ("kind", "victim", "code", "method", "times", "delay_seconds")
    list_acts = (MoveClock, InjectFault, ClearFaults)

    def introduction(self, staff: Staff) -> str:
        text = gettext("Business time is %(time)s. The simulated gateway will meet these faults.")
        return text % {"time": when(staff.now)}

    def show_victim(self, row: Fault, staff: Staff) -> str:
        if not row.customer:
            return gettext("Everyone")
        return link(model_url(Customer, "change", row.customer), row.customer)

    def show_code(self, row: Fault, staff: Staff) -> str:
        return row.code if row.kind == FaultKind.DECLINE else NOTHING
