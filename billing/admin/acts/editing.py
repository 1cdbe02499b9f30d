"""Adding, changing and deleting settings. Money and status never pass through here."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.db.models import Field, Model
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import UNAUDITED, Act, Outcome, YuanField
from billing.admin.cells import MONEY
from billing.admin.roles import ADMINISTRATORS, Roles
from billing.admin.vocabulary import value_name


class ListField(SimpleArrayField):
    """Takes Chinese commas too."""

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            value = value.replace("，", ",").replace("、", ",").strip(", ")
        return super().to_python(value)


def form_field(field: "Field[Any, Any]", **options: Any) -> forms.Field | None:
    if MONEY.fullmatch(field.name):
        return YuanField(required=not field.blank)
    if field.choices:
        blank = [("", "—")] if field.blank else []
        values = [str(value) for value, _label in field.get_choices(include_blank=False)]
        model_name = field.model._meta.model_name

        def choices() -> list[tuple[str, str]]:
            return [*blank, *((each, value_name(each, field.name, model_name)) for each in values)]

        options["choices"] = choices
    elif hasattr(field, "base_field"):
        options["form_class"] = ListField
    return field.formfield(**options)


class Editing(Act, forms.ModelForm[Any]):
    roles = ADMINISTRATORS

    def __init__(self, *args: Any, row: Any, **more: Any) -> None:
        super().__init__(*args, row=row, instance=row, **more)

    def particulars(self) -> Iterator[str]:
        for name in self.changed_data:
            if name not in UNAUDITED:
                before = self.fields[name].prepare_value(self[name].initial)
                old, new = (self.as_typed(name, each) for each in (before, self[name].value()))
                yield f"{self[name].label}: {old} → {new}"

    def run(self) -> Outcome:
        self.row = self.save()
        return None


class Add(Editing):
    title = _("Add")


class Edit(Editing):
    title = _("Edit")


class Delete(Act):
    title = _("Delete")
    explanation = _("The default then applies in its place.")
    roles = ADMINISTRATORS
    is_grave = True

    def run(self) -> None:
        self.row.delete()
        self.row = None


def editor(
    base: type[Editing], model: type[Model], names: Sequence[str], roles: Roles = ADMINISTRATORS
) -> type[Act]:
    """An act that edits these fields. It keeps its base's name."""
    options = {"model": model, "fields": names, "formfield_callback": staticmethod(form_field)}
    return type(base.__name__, (base,), {"Meta": type("Meta", (), options), "roles": roles})
