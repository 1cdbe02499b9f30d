"""An act is a confirmation form. It needs a reason, runs once, and leaves an audit entry."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar, TypedDict

from django import forms
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from billing.admin.cells import NOTHING, Table, code
from billing.admin.roles import WORKERS, Roles, Staff
from billing.admin.vocabulary import field_name, sentence, value_name, word
from billing.collection.unit_of_work import owners_of
from billing.models import History
from billing.models.history import STAFF_ACT
from billing.sheets.writing import Export
from config.api.keys import key_digest
from config.core.errors import Conflict, DomainError
from config.core.models import StoredReply
from config.core.money import to_major, to_minor
from config.core.request_id import current_request_id

# Nothing, a message, tables to show once, or a file.
Outcome = None | str | list[Table] | HttpResponse
# The audit log keeps no secret, and an address may carry a token.
UNAUDITED = ("reason", "first_password", "url")


class Signed(TypedDict):
    reason: str
    actor: str
    now: datetime


class Act(forms.Form):
    title: ClassVar[StrOrPromise]
    # What confirming will do.
    explanation: ClassVar[StrOrPromise] = ""
    roles: ClassVar[Roles] = WORKERS
    is_grave: ClassVar[bool] = False
    # It calls a channel or commits in steps, so it cannot share the audit entry's transaction.
    commits_itself: ClassVar[bool] = False
    has_preview: ClassVar[bool] = False
    # A line about this record in particular, which `prepare` may set.
    note = ""
    name: ClassVar[str]
    named: ClassVar[dict[str, type["Act"]]] = {}

    reason = forms.CharField(max_length=1000, widget=forms.Textarea({"rows": 3}))

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"\B(?=[A-Z])", "_", cls.__name__).lower()
        Act.named[cls.name] = cls

    def __init__(self, *args: Any, row: Any, staff: Staff, query: QueryDict, **more: Any) -> None:
        super().__init__(*args, **more)
        self.row, self.staff, self.now, self.query = row, staff, staff.now, query
        self.prepare()
        self.fields["reason"] = self.fields.pop("reason")
        for name, field in self.fields.items():
            field.label = field_name(name, self.name)
            field.help_text = word("hints", f"{self.name}.{name}", name, default="")

    @classmethod
    def is_offered(cls, row: Any, staff: Staff) -> bool:
        return True

    def prepare(self) -> None:
        """Fits the fields to the record."""

    def full_clean(self) -> None:
        """Models word their own objections in English."""
        super().full_clean()
        for name, problems in self.errors.items():
            self.errors[name] = self.error_class([sentence(str(each)) for each in problems])

    def preview(self) -> list[Table]:
        return []

    def run(self) -> Outcome:
        raise NotImplementedError

    @property
    def signed(self) -> Signed:
        return {"reason": self.cleaned_data["reason"], "actor": self.staff.actor, "now": self.now}

    @property
    def values(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "reason"}

    def owners(self) -> dict[str, str]:
        """Whose timelines show the audit entry."""
        return owners_of(self.row) if self.row else {}

    def perform(self, token: str) -> Outcome:
        """`token` is new each time the form is shown, so a second click changes nothing."""
        is_about_a_record, key = self.row is not None, f"console:{key_digest(token)}"
        with transaction.atomic():
            if not StoredReply.objects.get_or_create(key=key, status=200)[1]:
                raise Conflict(_("This form was sent already. Check the record before repeating."))
            if is_about_a_record or self.commits_itself:
                self._audit()
            if not self.commits_itself:
                outcome = self.run()
                if not is_about_a_record:
                    self._audit()
                return outcome
        return self.run()

    def _audit(self) -> None:
        History.objects.create(
            at=self.now,
            action=STAFF_ACT + self.name,
            record_id=self.row.pk if self.row else "",
            actor=self.staff.actor,
            reason="\n".join([self.cleaned_data["reason"], *self.particulars()]).strip(),
            request_id=current_request_id.get(),
            **self.owners(),
        )

    def particulars(self) -> Iterator[str]:
        for name in self.values:
            if self[name].value() and name not in UNAUDITED:
                yield f"{self[name].label}: {self.as_typed(name, self[name].value())}"

    def as_typed(self, name: str, value: Any) -> str:
        choices = {str(key): text for key, text in getattr(self.fields[name], "choices", ())}
        if isinstance(value, bool):
            return _("Yes") if value else _("No")
        return str(choices.get(str(value), NOTHING if value in (None, "") else value))

    def refuse(self, error: DomainError) -> None:
        field = error.param if error.param in self.fields else None
        self.add_error(field, sentence(error.message.removeprefix(f"{error.param}: ")))


class YuanField(forms.CharField):
    """Typed in yuan, and kept in fen."""

    widget = forms.TextInput({"inputmode": "decimal"})

    def __init__(self, *, least: int = 0, **more: Any) -> None:
        super().__init__(required=more.get("required", True))
        self.least = least

    def prepare_value(self, value: Any) -> Any:
        return to_major(value) if isinstance(value, int) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((self.prepare_value(initial) or "") != data)

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)):
            return None
        # A comma is a thousands separator only where one can stand.
        text = unicodedata.normalize("NFKC", text)
        amount = re.fullmatch(r"¥?\s*((\d{1,3}(,\d{3}){1,2}|\d{1,9})(\.\d\d?)?)\s*元?", text)
        if not amount or (fen := to_minor(amount[1].replace(",", ""))) < self.least:
            raise forms.ValidationError(_("Enter an amount in yuan, such as 39.00."))
        return fen


def choice_of(name: str, values: Any, **more: Any) -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=lambda: [(v, value_name(v, name) or NOTHING) for v in values], **more
    )


def secret_table(secret: str) -> list[Table]:
    return [Table(_("Copy this now. It is not shown again."), [], [[code(secret)]])]


def download(export: Export) -> HttpResponse:
    disposition = content_disposition_header(True, export.filename) or ""
    return HttpResponse(
        export.content, export.content_type, headers={"Content-Disposition": disposition}
    )
