"""Draws the state diagrams at the end of docs/concepts.md from the models."""

from collections import defaultdict
from pathlib import Path

import django
from django.apps import apps

PAGE = Path(__file__).resolve().parents[2] / "docs" / "concepts.md"
MARK = "`make diagrams` draws these from the models' transitions.\n"


def diagram(model):
    field = model._meta.get_field("status")
    arrows = defaultdict(list)
    for transition in field.get_all_transitions(model):
        targets = getattr(transition.target, "allowed_states", [transition.target])
        others = [status for status, _ in field.choices if status not in targets]
        for source in others if transition.source == "+" else [transition.source]:
            for target in targets:
                arrows[f"{source} --> {target}"].append(transition.name)
    lines = [f"{arrow}: {', '.join(sorted(names))}" for arrow, names in sorted(arrows.items())]
    body = "".join(f"    {line}\n" for line in [f"[*] --> {field.default}", *lines])
    return f"\n### {model.__name__}\n\n```mermaid\nstateDiagram-v2\n{body}```\n"


def page():
    names = ("Subscription", "Agreement", "Bill", "Attempt", "Refund")
    prose = PAGE.read_text("utf-8").partition(MARK)[0]
    return prose + MARK + "".join(diagram(apps.get_model("billing", name)) for name in names)


if __name__ == "__main__":
    django.setup()
    PAGE.write_text(page(), "utf-8")
