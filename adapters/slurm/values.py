"""Reads the values in Slurm's columns. Most recur from job to job, so their readings are remembered."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

from ...model.errors import quoted

_Value = TypeVar("_Value")

_DURATION = re.compile(r"(?:(?:([0-9]{1,6})-)?([0-9]{1,6}):)?([0-9]{1,2}):([0-5][0-9])(?:\.([0-9]{1,6}))?")
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,6})?)([KMGTP]?)([cn]?)")
_GRES_GPU = re.compile(r"(?:^|,)(?:gres[:/])?gpu(?::[^:,]+)?:([0-9]{1,9})(?=,|$)")
_UNITS = {"K": 1, "M": 1 << 10, "G": 1 << 20, "T": 1 << 30, "P": 1 << 40}
# Old releases mark a request as per CPU in the top bit of its MiB, and some print the bit.
_PER_CPU_KIB = 1 << 41
_LONGEST_REMEMBERED = 300


class Unreadable(Exception):
    """Its text is a clause for a person."""


class Remembered(dict[str, _Value], Generic[_Value]):
    """A function of a text, asked by subscript. A known text costs no call, which halves the time of `lru_cache`."""

    def __init__(self, read: Callable[[str], _Value], most: int = 20_000) -> None:
        super().__init__()
        self._read, self._most = read, most

    def __missing__(self, text: str) -> _Value:
        value = self._read(text)
        if len(self) >= self._most:
            self.clear()
        if len(text) <= _LONGEST_REMEMBERED:
            self[text] = value
        return value


class Resources(NamedTuple):
    """Of the whole job, not of one node."""

    cores: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    memory_kib: int | None = None


class Request(NamedTuple):
    memory_kib: int
    # "c" for each CPU, "n" for each node, or "" for the whole job.
    per: str


def whole(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else None


def count(text: str) -> int | None:
    if not text or (number := whole(text)) is not None:
        return int(text) if text else None
    if not (found := _SIZE.fullmatch(text)) or found[2] != "K" or found[3]:
        raise Unreadable(f"{quoted(text)} is not a count")
    # Old releases write 2048 as 2K, and round what is no such multiple.
    return None if (number := whole(found[1])) is None else number * 1024


def duration_us(text: str) -> int | None:
    """Two parts are minutes and seconds."""
    if not (found := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes, seconds, fraction = found.groups("0")
    whole_seconds = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(seconds)
    return whole_seconds * 1_000_000 + int(fraction.ljust(6, "0"))


def run_time_ms(text: str) -> int | None:
    """From Elapsed or ElapsedRaw."""
    if (seconds := whole(text)) is not None:
        return seconds * 1000
    if (microseconds := duration_us(text)) is None and text:
        raise Unreadable(f"{quoted(text)} is not a duration")
    return microseconds and microseconds // 1000


def limit_ms(text: str) -> int | None:
    """From Timelimit or TimelimitRaw, which is in minutes. UNLIMITED and Partition_Limit give none."""
    minutes = whole(text)
    return ((duration_us(text) or 0) // 1000 if minutes is None else minutes * 60_000) or None


def exit_code(text: str) -> int | None:
    return whole(text.partition(":")[0])


def size_kib(text: str, bare_unit: str = "") -> int | None:
    """A number with no letter is in `bare_unit`, or else in bytes."""
    if not (found := _SIZE.fullmatch(text)):
        return None
    unit = found[2] or bare_unit
    return round(Decimal(found[1]) * _UNITS[unit] if unit else Decimal(found[1]) / 1024)


def request(text: str) -> Request | None:
    """From ReqMem. 0 asks for all of a node's memory, and so says nothing of how much that is."""
    if not (kib := size_kib(text, "M")):
        return None
    if _PER_CPU_KIB <= kib < 2 * _PER_CPU_KIB:
        # In another unit it was rounded, and the request is lost in the bit.
        return Request(kib - _PER_CPU_KIB, "c") if "M" in text and kib > _PER_CPU_KIB else None
    return Request(kib, text[-1] if text[-1] in "cn" else "")


def tres(text: str) -> Resources:
    """From `billing=78,cpu=48,gres/gpu:a100=4,gres/gpu=4,mem=384G,node=1`."""
    if not text:
        return Resources()
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(name and value for name, _, value in pairs):
        raise Unreadable(f"{quoted(text)} is not a list of resources")
    amounts = {name: value for name, _, value in pairs}
    gpus = gpus_in((name, count(value) or 0) for name, value in amounts.items() if is_gpu(name))
    memory_kib = size_kib(amounts.get("mem", ""), "M")
    return Resources(count(amounts.get("cpu", "")), count(amounts.get("node", "")), gpus, memory_kib)


def is_gpu(name: str) -> bool:
    """gres/gpumem and gres/gpuutil are no counts."""
    return name.partition(":")[0] == "gres/gpu"


def gpus_in(entries: Iterable[tuple[str, int]]) -> int:
    """The typed entries break the plain one down. Some sites record only those."""
    counts = dict(entries)
    return counts.get("gres/gpu") or sum(counts.values())


def gres_gpus(text: str) -> int:
    """From AllocGRES, which went in 20.11."""
    return sum(map(int, _GRES_GPU.findall(text)))
