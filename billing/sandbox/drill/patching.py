"""Patches production functions, to inject faults and to make a seed repeatable."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import count
from typing import Any
from unittest.mock import patch

from django.db.models import QuerySet

from billing.collection.batches import due_by
from billing.models import (
    Agreement,
    Attempt,
    Bill,
    Mandate,
    PaidRequest,
    Pause,
    Purchase,
    Refund,
    Subscription,
    TopUp,
)
from billing.sandbox.gateway import wire
from billing.sandbox.gateway.entries import fresh_number
from config.core.ids import new_id
from config.core.installation import installation
from config.core.models import Installation

PACKAGES = ("billing.", "config.", "entitlements.", "notifications.")
ORDERED = (
    Agreement,
    Attempt,
    Bill,
    Mandate,
    PaidRequest,
    Pause,
    Purchase,
    Refund,
    Subscription,
    TopUp,
)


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
    subscriptions, others, at_gateway = count(1), count(1), count(1)

    def counted_id(prefix: str) -> str:
        # Orders of different kinds take their bill numbers from ids, so share one count.
        return f"{prefix}_{seed:x}x{next(subscriptions if prefix == 'sub' else others):08d}"

    def due_in_order(rows: QuerySet[Any], field: str, now: datetime) -> QuerySet[Any]:
        return due_by(rows, field, now).order_by(field, "pk")

    Installation.objects.filter(pk=installation().pk).update(prefix="D")
    with (
        patch_everywhere(new_id, counted_id),
        patch_everywhere(fresh_number, lambda call: wire.serial(call.now, 24, next(at_gateway))),
        patch_everywhere(due_by, due_in_order),
        ExitStack() as orderings,
    ):
        # Otherwise rows come as they happen to lie on disk.
        for model in ORDERED:
            orderings.enter_context(patch.object(model._meta, "ordering", ["pk"]))
        yield
