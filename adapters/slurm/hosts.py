"""Expands lists such as `c1-[5,9,12-18],gpu-2`.

ClusterShell is not used: it sorts the names, which loses the first host, and it expands any range, however large.
"""

import re
from functools import lru_cache
from itertools import product
from math import prod

Placement = tuple[tuple[str, ...] | None, tuple[int, ...] | None]

_MOST = 1 << 16
_FEW = 32
_LONGEST_NAME = 255
_RANGE = r"[0-9]{1,9}(?:-[0-9]{1,9})?"
_ENTRY = rf"(?>(?:[\w.-]++|\[{_RANGE}(?>(?:,{_RANGE})*)\])+)"
_LIST = re.compile(rf"{_ENTRY}(?>(?:,{_ENTRY})*)")
_ENTRIES = re.compile(_ENTRY)
_BRACKETS = re.compile(r"[\[\]]")


def expand(text: str, most: int = _MOST) -> tuple[str, ...] | None:
    """Distinct names, in the order written. None if it is no such list, or names more than `most`."""
    if not _LIST.fullmatch(text):
        return None
    names: list[str] = []
    for entry in _ENTRIES.findall(text):
        parts = _BRACKETS.split(entry)
        words, brackets = parts[::2], [[*map(_numbers, part.split(","))] for part in parts[1::2]]
        if len("".join(words)) + len(brackets) > _LONGEST_NAME or not all(
            each for part in brackets for each, _ in part
        ):
            return None
        if len(names) + prod(sum(len(each) for each, _ in part) for part in brackets) > most:
            return None
        numbers = [[f"{number:0{width}}" for each, width in part for number in each] for part in brackets]
        names += map("{}".join(words).format, *zip(*product(*numbers), strict=True)) if brackets else words
    return tuple(dict.fromkeys(names))


def _numbers(span: str) -> tuple[range, int]:
    """The numbers, and the width that zeros pad them to."""
    first, _, last = span.partition("-")
    return range(int(first), int(last or first) + 1), len(first)


def _placement(text: str, cores: int | None, most: int) -> Placement:
    if not (names := expand(text, min(most, cores or most))):
        return None, None
    each, left_over = divmod(cores or len(names), len(names))
    return names, tuple(each * place + min(place, left_over) for place in range(1, len(names) + 1))


_narrow, _wide = lru_cache(8192)(_placement), lru_cache(16)(_placement)


def placement(text: str, cores: int | None) -> Placement:
    """A run's `hosts` and `slots_through`. sacct does not say how the cores were spread, so they are shared evenly."""
    if len(text) <= _LONGEST_NAME and (placed := _narrow(text, cores, _FEW))[0]:
        return placed
    return _wide(text, cores, _MOST)
