"""A migration operation for labels."""

from typing import Any

from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState


class AlterLabels(Operation):
    """Sets the verbose names and choices of many fields of a model, and leaves the database alone.

    It does what an `AlterField` for each would. Those rebuild every related model each time,
    which for all of billing's fields adds 15 seconds to creating a database.
    """

    def __init__(
        self,
        model_name: str,
        verbose_names: dict[str, str],
        choices: dict[str, Any] | None = None,
    ) -> None:
        self.model_name = model_name
        self.changes = {"verbose_name": verbose_names, "choices": choices or {}}

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        fields = state.models[app_label, self.model_name].fields
        for attribute, values in self.changes.items():
            for name, value in values.items():
                *_, args, kwargs = fields[name].deconstruct()
                fields[name] = type(fields[name])(*args, **{**kwargs, attribute: value})
        state.reload_model(app_label, self.model_name, delay=True)

    def database_forwards(self, *args: Any) -> None:
        pass

    def database_backwards(self, *args: Any) -> None:
        pass

    def describe(self) -> str:
        return f"Alter the labels of {self.model_name}"
