from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yields lists of up to `size` items, like `itertools.batched` in Python 3.12."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
