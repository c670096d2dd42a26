"""Reads the values in Slurm's columns. These are the ones that recur from job to job."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from ...model.errors import quoted
from ..input.bad_record import BadRecord

_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,6})?)([KMGTP]?)([cn]?)")
_UNITS = {"K": 1, "M": 1 << 10, "G": 1 << 20, "T": 1 << 30, "P": 1 << 40}
# Old releases mark a request as per CPU in the top bit of its MiB, and some print the bit.
_PER_CPU_KIB = 1 << 41


def or_fault(read: Callable[..., Any], values: int = 1) -> Callable[..., tuple[Any, ...]]:
    """For `with_values`: what `read` gives, and then what is wrong with the text, if anything."""

    def read_or_fault(*texts: str | None) -> tuple[Any, ...]:
        try:
            found = read(*texts)
        except BadRecord as fault:
            return *[None] * values, str(fault)
        return (*found, None) if values > 1 else (found, None)

    return read_or_fault


def whole(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else None


def count(text: str) -> int | None:
    if not text or (number := whole(text)) is not None:
        return int(text) if text else None
    if not (found := _SIZE.fullmatch(text)) or found[2] != "K" or found[3]:
        raise BadRecord(f"{quoted(text)} is not a count")
    # Old releases write 2048 as 2K, and round what is no such multiple.
    return None if (number := whole(found[1])) is None else number * 1024


def size_kib(text: str, bare_unit: str = "") -> int | None:
    """A number with no letter is in `bare_unit`, or else in bytes."""
    if not (found := _SIZE.fullmatch(text)):
        return None
    unit = found[2] or bare_unit
    return round(Decimal(found[1]) * _UNITS[unit] if unit else Decimal(found[1]) / 1024)


def request(text: str) -> tuple[int | None, str | None]:
    """From ReqMem: KiB, and "c" if that is for each CPU or "n" if it is for each node."""
    kib = size_kib(text, "M")
    # 0 asks for all of a node's memory, and so says nothing of how much that is.
    if not kib:
        return None, None
    if _PER_CPU_KIB <= kib < 2 * _PER_CPU_KIB:
        # In another unit it was rounded, and the request is lost in the bit.
        return (kib - _PER_CPU_KIB, "c") if "M" in text and kib > _PER_CPU_KIB else (None, None)
    return kib, text[-1] if text[-1] in "cn" else None
