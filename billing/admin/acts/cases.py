from django import forms
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act
from billing.admin.roles import SUPPORT, Staff, colleagues
from billing.admin.vocabulary import value_name, word
from billing.channels.registry import channel_rules
from billing.collection.cases import close_cases
from billing.collection.retries import map_code
from billing.models import Case, CaseKind, CaseNote, CaseStatus, FailureClass


def handled_classes() -> list[tuple[str, str]]:
    """Each with what it leads to, since that is what is being chosen."""
    classes = [each for each in FailureClass.values if each != FailureClass.UNMAPPED]
    named = [
        (c, f"{value_name(c, 'failure_class')} · {word('advice', f'class.{c}')}") for c in classes
    ]
    return [("", "—"), *named]


class OpenCaseAct(Act):
    row: Case

    @classmethod
    def is_offered(cls, row: Case, staff: Staff) -> bool:
        return row.status == CaseStatus.OPEN


class MapCode(OpenCaseAct):
    title = _("Classify the code")
    explanation = _(
        "Every bill that this code stopped is then treated as that class, as are later ones."
    )
    roles = SUPPORT
    commits_itself = True
    failure_class = forms.ChoiceField(choices=handled_classes)

    @classmethod
    def is_offered(cls, row: Case, staff: Staff) -> bool:
        return row.kind == CaseKind.UNMAPPED_CODE and super().is_offered(row, staff)

    def prepare(self) -> None:
        self.note = self.row.facts["code"]

    def run(self) -> None:
        provider = channel_rules(self.row.facts["channel"]).provider
        map_code(provider=provider, code=self.row.facts["code"], **self.values, **self.signed)


class AddNote(Act):
    title = _("Add a note")

    def run(self) -> None:
        text = self.cleaned_data["reason"]
        CaseNote.objects.create(
            case=self.row, actor=self.staff.actor, text=text, created_at=self.now
        )


class Assign(OpenCaseAct):
    title = _("Assign the case")
    owner = forms.ModelChoiceField(colleagues(), required=False)

    def prepare(self) -> None:
        self.initial["owner"] = self.staff.user.pk
        self.fields["reason"].required = False

    def run(self) -> None:
        Case.objects.filter(id=self.row.id).update(**self.values)


class CloseCase(OpenCaseAct):
    title = _("Close the case")
    explanation = _("Takes the case off the queue for good. It changes no bill and moves no money.")

    def run(self) -> None:
        cause = (self.row.kind, self.row.subject)
        close_cases([cause], self.now, self.staff.actor, self.cleaned_data["reason"])
