"""The forms that bring subscriptions over from another system."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from billing.admin.common.display import EMPTY, Table
from billing.admin.common.forms import ActionForm, text_field
from billing.subscriptions.importing import release
from billing.subscriptions.importing.entries import Action
from billing.subscriptions.importing.imports import import_subscriptions
from config.core.money import format_money

MAX_SHOWN = 200


def first_rows(title: Any, header: list[Any], rows: list[list[Any]]) -> Table:
    if len(rows) > MAX_SHOWN:
        counts = {"title": title, "shown": MAX_SHOWN, "count": len(rows)}
        title = _("%(title)s: the first %(shown)d of %(count)d") % counts
    return Table(title, header, rows[:MAX_SHOWN])


class ImportForm(ActionForm):
    has_preview = True
    file = forms.FileField(
        label=_("File"), help_text=_("After a preview, choose the file again to import it.")
    )

    def preview(self) -> list[Table]:
        return self.run_import(_("What importing would do"), dry_run=True)

    def run_import(self, title: Any, *, dry_run: bool) -> list[Table]:
        file = self.cleaned_data["file"].file
        report = import_subscriptions(file, self.now, self.actor, dry_run=dry_run)
        if report.problems:
            problems = [[each.line, each.column, each.translated()] for each in report.problems]
            header = [_("Line"), _("Column"), _("Problem")]
            return [first_rows(_("Nothing was imported. Fix these"), header, problems)]
        rows: list[list[Any]] = [
            [Action(name).label, count] for name, count in report.counts.items()
        ]
        if report.ignored_columns:
            rows.append([_("Ignored columns"), ", ".join(report.ignored_columns)])
        return [Table(title, [], rows)]


class ReleaseForm(ActionForm):
    has_preview = True
    names = text_field(
        _("Customers or subscriptions"), help_text=_("Their ids, one to a line."), required=False
    )
    percent = forms.IntegerField(label=_("Percent"), min_value=1, max_value=100, required=False)

    def chosen(self) -> list[str]:
        names = [name for line in self.cleaned_data["names"].splitlines() if (name := line.strip())]
        return release.choose(names or None, self.cleaned_data["percent"])

    def preview(self) -> list[Table]:
        rows = [
            [
                charge.customer_id,
                charge.plan,
                format_money(charge.amount, charge.currency),
                charge.method.label,
                str(charge.charge_on or EMPTY),
            ]
            for charge in release.preview(self.chosen(), self.now)
        ]
        header = [_("Customer"), _("Plan"), _("Amount"), _("How it is collected"), _("Date")]
        return [first_rows(_("Their next charges"), header, rows)]
