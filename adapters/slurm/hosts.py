"""Expands lists such as `c1-[5,9,12-18],gpu-2`.

ClusterShell is not used: it sorts the names, which loses the first host, and it expands any range, however large.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import prod

import polars as pl
from polars import col

from ..input.frames import with_values

# The number of hosts; their names and the running total of their slots, each joined by commas.
_Placement = tuple[int | None, str | None, str | None]

_HOSTS_IN_A_TABLE = 1 << 20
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


def _placement(text: str, cores: int | None, most: int) -> _Placement:
    """sacct does not say how the cores were spread, so they are shared evenly."""
    if not (names := expand(text, min(most, cores or most))):
        return None, None, None
    each, left_over = divmod(cores or len(names), len(names))
    slots_through = (each * place + min(place, left_over) for place in range(1, len(names) + 1))
    return len(names), ",".join(names), ",".join(map(str, slots_through))


_narrow, _wide = lru_cache(8192)(_placement), lru_cache(16)(_placement)


def _remembered_placement(text: str, cores: int | None) -> _Placement:
    if len(text) <= _LONGEST_NAME and (placed := _narrow(text, cores, _FEW))[0]:
        return placed
    return _wide(text, cores, _MOST)


def with_placement(jobs: pl.DataFrame) -> pl.DataFrame:
    """Add `host_count`, `host_names` and `host_slots`, from NodeList and `cpu`. The lists are still text."""
    # Most jobs have one host, and nothing to expand.
    is_one = col("NodeList").str.contains(r"^[A-Za-z0-9_.-]+$") & (col("NodeList").str.len_bytes() <= _LONGEST_NAME)
    lists = jobs.with_columns(pl.when(~is_one).then(col("NodeList", "cpu")).name.prefix("listed_"))
    results = {"host_count": pl.Int64(), "host_names": pl.String(), "host_slots": pl.String()}
    return with_values(lists, _remembered_placement, ["listed_NodeList", "listed_cpu"], **results).with_columns(
        host_count=pl.when(is_one).then(1).otherwise("host_count"),
        host_names=pl.when(is_one).then("NodeList").otherwise("host_names"),
        host_slots=pl.when(is_one).then(pl.max_horizontal("cpu", 1).cast(pl.String)).otherwise("host_slots"),
    )


def with_host_lists(runs: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Add `hosts` and `slots_through`. A short list can name many hosts, so wide jobs come in several parts."""
    parts = runs.with_columns(part=col("host_count").fill_null(0).cum_sum() // _HOSTS_IN_A_TABLE)
    start = 0
    for length in parts["part"].rle().struct["len"]:
        yield runs.slice(start, length).with_columns(
            hosts=col("host_names").str.split(","),
            slots_through=col("host_slots").str.split(",").cast(pl.List(pl.Int64)),
        )
        start += length
