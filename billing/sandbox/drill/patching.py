"""Patches production functions, to inject faults and to make a seed repeatable."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any
from unittest.mock import patch

from django.db.models import QuerySet

from billing.collection.batches import due_by
from billing.models import Agreement, Attempt, Bill, Pause, Refund, Subscription, TopUp
from config.core.ids import new_id
from config.core.installation import installation
from config.core.models import Installation

PACKAGES = ("billing.", "config.", "entitlements.", "notifications.")


@contextmanager
def patch_everywhere(
    original: Callable[..., Any], replacement: Callable[..., Any]
) -> Iterator[None]:
    """Replaces a function in every module that holds it. The drill's own keep the original."""
    _rebind(original.__name__, original, replacement)
    try:
        yield
    finally:
        # Also in modules first imported meanwhile.
        _rebind(original.__name__, replacement, original)


def _rebind(name: str, old: object, new: object) -> None:
    for path, module in list(sys.modules.items()):
        is_product = path.startswith(PACKAGES) and not path.startswith(__package__)
        if is_product and vars(module).get(name) is old:
            setattr(module, name, new)


@contextmanager
def deterministic(seed: int) -> Iterator[None]:
    """Makes ids and row order follow the seed. Bill numbers and jitter derive from ids."""
    issued: Counter[str] = Counter()

    def counted_id(prefix: str) -> str:
        issued[prefix] += 1
        return f"{prefix}_{seed:x}x{issued[prefix]:08d}"

    def due_in_order(rows: QuerySet[Any], field: str, now: datetime) -> QuerySet[Any]:
        return due_by(rows, field, now).order_by(field, "pk")

    Installation.objects.filter(pk=installation().pk).update(prefix="D")
    with (
        patch_everywhere(new_id, counted_id),
        patch_everywhere(due_by, due_in_order),
        ExitStack() as orderings,
    ):
        # Otherwise rows come as they happen to lie on disk.
        for model in (Agreement, Attempt, Bill, Pause, Refund, Subscription, TopUp):
            orderings.enter_context(patch.object(model._meta, "ordering", ["pk"]))
        yield
