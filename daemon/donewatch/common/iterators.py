"""Helps to stream items that are too large to hold two of at once."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def flat_map(function: Callable[[_In], Iterable[_Out]], items: Iterable[_In]) -> Iterator[_Out]:
    """A `for` loop would keep one item in memory while the next is made, and each can take 64 MB."""
    return itertools.chain.from_iterable(map(function, items))
