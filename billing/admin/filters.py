"""The bar above a list."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Model, Q
from django.http import QueryDict
from django.utils.translation import gettext as _

from billing.admin.cells import field_of
from billing.admin.search import LONGEST, find
from billing.admin.vocabulary import field_name, value_name
from billing.reconciliation.metrics import FIRST_DAY, LAST_DAY, start_of, start_of_next

# Chooses the rows where a field is empty.
NONE = "-"


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


class MonthField(DayField):
    """Gives the month's first day."""

    widget = forms.DateInput({"type": "month", "placeholder": "YYYY-MM"}, "%Y-%m")
    input_formats = ["%Y-%m"]


@dataclass(frozen=True)
class Filter:
    name: str
    field: Callable[[], forms.Field]
    # Takes the chosen value and the business time.
    matching: Callable[[Any, datetime], Q]
    # The value in force until someone chooses another.
    default: str = ""


def select(choices: Iterable[tuple[Any, Any]]) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", _("All")), *choices])


def one_of(
    model: type[Model], name: str, values: Sequence[str] = (), *, default: str = ""
) -> Filter:
    """The values are the field's own choices, unless given."""

    def field() -> forms.Field:
        offered = values or [value for value, _label in field_of(model, name).choices]
        return select((each, value_name(each, name, model._meta.model_name)) for each in offered)

    return Filter(name, field, lambda value, now: Q(**{name: value}), default)


def between(name: str) -> tuple[Filter, Filter]:
    def since(day: date, now: datetime) -> Q:
        return Q(**{f"{name}__gte": start_of(day)})

    def until(day: date, now: datetime) -> Q:
        return Q(**{f"{name}__lt": start_of_next(day)})

    return Filter("since", DayField, since), Filter("until", DayField, until)


def _search_field() -> forms.Field:
    return forms.CharField(max_length=LONGEST, widget=forms.SearchInput)


def containing(*names: str) -> Filter:
    """For short tables, which can be read whole."""

    def matching(text: str, now: datetime) -> Q:
        return Q(*((f"{name}__icontains", text) for name in names), _connector=Q.OR)

    return Filter("q", _search_field, matching)


def identified(**columns: str) -> Filter:
    """Takes what the search box takes. Each keyword gives the column that names such a record."""

    def matching(text: str, now: datetime) -> Q:
        wanted = Q(pk__in=[])
        for row in find(text):
            if column := columns.get(str(row._meta.model_name)):
                wanted |= Q(**{column: row.pk})
        return wanted

    return Filter("q", _search_field, matching)


class FilterForm(forms.Form):
    def __init__(self, filters: Sequence[Filter], query: QueryDict) -> None:
        super().__init__({each.name: query.get(each.name, each.default) for each in filters})
        self.filters = filters
        for each in filters:
            field = self.fields[each.name] = each.field()
            field.required, field.label = False, field_name(each.name)

    def matching(self, now: datetime) -> Q:
        """Nothing matches a filter that cannot be read."""
        if not self.is_valid():
            return Q(pk__in=[])
        chosen = ((each, self.cleaned_data[each.name]) for each in self.filters)
        return Q(*(each.matching(value, now) for each, value in chosen if value))
