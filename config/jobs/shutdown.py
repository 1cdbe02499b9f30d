"""A flag that tells a cluster's workers to stop after the batch in hand."""

import mmap

# Forked processes share this byte. An Event has a lock, which a killed process could keep.
_flag = mmap.mmap(-1, 1)


def request() -> None:
    _flag[0] = True


def reset() -> None:
    _flag[0] = False


def is_requested() -> bool:
    return bool(_flag[0])
