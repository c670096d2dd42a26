"""Moab's run-length series: `0*3,1.5` is 0, 0, 0, 1.5."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, repeat


def _series_of(number: str) -> re.Pattern[str]:
    item = rf"{number}(?>\*[1-9]\d*+|)"
    return re.compile(rf"{item}(?>(?:,{item})*)", re.ASCII)


# The bounds keep every number finite as a float.
NUMBERS = _series_of(r"-?+\d{1,40}+(?>\.\d{1,20}+|)(?>[eE][-+]?\d{1,2}|)")
WHOLE_NUMBERS = _series_of(r"-?+\d{1,40}+(?>\.0{1,20}+|)")
_REPEATS = re.compile(r"\*(\d{1,18})")
_WRAPPED_COMMA = re.compile(r"(?<!\s)\s++,\s*+|,\s++")


def unwrapped(text: str) -> str:
    """Take out the blanks that a formatter put around the items. One inside a number stays, and is an error."""
    text = text.strip()
    return _WRAPPED_COMMA.sub(",", text) if " " in text or "\n" in text else text


def length(series: str, most: int) -> int:
    """How many slots a series has, without expanding it. Past `most`, the answer is only some larger number."""
    items = series.count(",") + 1
    if items > most:
        return items
    repeats: list[str] = _REPEATS.findall(series)
    return items - len(repeats) + sum(map(int, repeats))


def expand(series: str) -> Iterator[str]:
    """Each slot's number, as written."""
    return chain.from_iterable(_stretches(series))


def _stretches(series: str) -> Iterator[Iterable[str]]:
    # Splitting at the stars leaves the items between two repeats to be split in one step.
    pieces = iter(series.split("*"))
    values = next(pieces).split(",")
    yield values
    for piece in pieces:
        repeated = values[-1]
        values = piece.split(",")
        yield repeat(repeated, int(values.pop(0)) - 1)
        yield values


def compress(runs: Iterable[tuple[str, int]]) -> str:
    """Write (number, slots) pairs as a series."""
    items: list[str] = []
    current, total = "", 0
    for number, count in runs:
        if number == current:
            total += count
        elif count:
            items.append(current if total == 1 else f"{current}*{total}")
            current, total = number, count
    items.append(current if total == 1 else f"{current}*{total}")
    return ",".join(items[1:])


def scaled(number: str, places: int) -> int:
    """The number times ten to the power of `places`, with no float between."""
    whole, _, decimals = number.partition(".")
    if len(decimals) > places or "e" in number or "E" in number:
        return round(Fraction(number) * 10**places)
    return int(whole + decimals.ljust(places, "0"))
