"""Reconciling, closing a month, and their exports."""

from django import forms
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, choice_of, download
from billing.admin.filters import DayField, MonthField
from billing.admin.roles import FINANCE
from billing.models import MonthlyClose
from billing.reconciliation.closing import close_month
from billing.reconciliation.exports import export_close, export_run
from billing.reconciliation.runs import reconcile


class Reconcile(Act):
    title = _("Reconcile a day")
    explanation = _(
        "Compares the day's statement with our records, repairs what is safe to repair, and opens "
        "a case for the rest. It can be repeated."
    )
    roles = FINANCE
    commits_itself = True
    day = DayField()
    file = forms.FileField(required=False)

    def run(self) -> None:
        day, upload = self.cleaned_data["day"], self.cleaned_data["file"]
        self.row = reconcile(day, self.now, self.staff.actor, file=upload and upload.file).run


class CloseMonth(Act):
    title = _("Close a month")
    explanation = _("Stores the month's figures as they stand now. Closing again keeps both.")
    roles = FINANCE
    commits_itself = True
    month = MonthField()

    def run(self) -> None:
        self.row = close_month(self.cleaned_data["month"], self.now, self.staff.actor)


class ExportBooks(Act):
    title = _("Export")
    roles = FINANCE
    format = choice_of("format", ["xlsx", "csv"])

    def prepare(self) -> None:
        self.fields["reason"].required = False

    def run(self) -> Outcome:
        if isinstance(self.row, MonthlyClose):
            return download(export_close(self.row, self.cleaned_data["format"]))
        return download(export_run(self.row, self.cleaned_data["format"]))
