"""Bringing subscriptions over from another system."""

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome
from billing.admin.cells import NOTHING, Table
from billing.admin.roles import ADMINISTRATORS
from billing.admin.vocabulary import field_name, value_name
from billing.subscriptions.importing import release
from billing.subscriptions.importing.imports import import_subscriptions
from config.core.money import format_money

SHOWN = 200


def listing(title: str, names: str, rows: list[list[object]]) -> Table:
    if len(rows) > SHOWN:
        first = gettext("%(title)s: the first %(shown)d of %(count)d")
        title = first % {"title": title, "shown": SHOWN, "count": len(rows)}
    return Table(title, [field_name(name) for name in names.split()], rows[:SHOWN])


class ImportSubscriptions(Act):
    title = _("Import")
    explanation = _(
        "Reads a CSV or Excel file. If any row has a problem, nothing is written. Nobody imported "
        "is charged until you release them."
    )
    roles = ADMINISTRATORS
    commits_itself = has_preview = True
    file = forms.FileField()

    def preview(self) -> list[Table]:
        return self._import(gettext("What importing would do"), dry_run=True)

    def run(self) -> Outcome:
        return self._import(gettext("What was imported"), dry_run=False)

    def _import(self, title: str, *, dry_run: bool) -> list[Table]:
        file = self.cleaned_data["file"].file
        report = import_subscriptions(file, self.now, self.staff.actor, dry_run=dry_run)
        if report.problems:
            problems = [[each.line, each.column, each.message] for each in report.problems]
            return [
                listing(
                    gettext("Nothing was imported. Mend these"), "line column problem", problems
                )
            ]
        rows: list[list[object]] = [[value_name(k), count] for k, count in report.counts.items()]
        if report.ignored_columns:
            rows.append([gettext("Ignored columns"), ", ".join(report.ignored_columns)])
        return [Table(title, [], rows)]


class ReleaseImports(Act):
    title = _("Release imports")
    explanation = _(
        "Lets imported subscriptions be billed here. Stop the old system from charging them first. "
        "With both fields empty, all are released."
    )
    roles = ADMINISTRATORS
    is_grave = commits_itself = has_preview = True
    names = forms.CharField(widget=forms.Textarea({"rows": 3}), required=False)
    percent = forms.IntegerField(min_value=1, max_value=100, required=False)

    def _chosen(self) -> list[str]:
        names = [name for line in self.cleaned_data["names"].splitlines() if (name := line.strip())]
        return release.choose(names or None, self.cleaned_data["percent"])

    def preview(self) -> list[Table]:
        rows: list[list[object]] = [
            [
                charge.customer_id,
                charge.plan,
                format_money(charge.amount, charge.currency),
                value_name(charge.method, "method"),
                str(charge.charge_on or NOTHING),
            ]
            for charge in release.preview(self._chosen(), self.now)
        ]
        return [listing(gettext("Their next charges"), "customer plan amount method day", rows)]

    def run(self) -> Outcome:
        count = release.release(self._chosen(), self.now, self.staff.actor)
        return gettext("Subscriptions released: %(count)d.") % {"count": count}
