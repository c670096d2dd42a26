"""The scheduler's cumulative statistics: the XML of `showstats` and `mstats`."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.errors import Code, Problem, quoted
from ...model.moab.glossary import GLOSSARY
from ...model.records import Record, SetAside, Skipped
from ...model.samples import Size, Snapshot, Statistics, Topic
from ..format import Hints
from .credentials import CREDENTIAL_TYPES
from .elements import ROOT, Closed, Lost, Opened, Whole, outline
from .readings import count, instant, set_aside, tag_pattern

# Each of these can hold a `stats` of its own, which is not the cluster's.
_OWNERS = (*CREDENTIAL_TYPES, "account", "node", "par", "rsv", "job")
_OWN_TAG = tag_pattern(r"""(?:stats\s[^<>]*?\b(?:SpecDuration|T[A-Z]\w+|GPH\w+)|sys\s[^<>]*?\bstatInitTime)=["']""")
_NAME = re.compile(r"[\w.-]{1,100}")
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?", re.ASCII)
_LARGEST = 2**62


def recognises(head: str) -> bool:
    return bool(_OWN_TAG.search(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    useful = False
    for record in _records(text, hints):
        useful = useful or not isinstance(record, Skipped)
        yield record
    if not useful:
        raise Problem(
            Code.BAD_INPUT,
            "This holds no statistics of the whole cluster. Import the output of `showstats --xml`, with no other "
            "option. For usage by user, group, account, class or QoS, import that of `mcredctl -q profile`.",
        )


def _records(text: TextIO, hints: Hints) -> Iterator[Record]:
    # The cluster's `stats`, until its `sys` comes.
    stats: Whole | None = None
    depth = 0
    for part in outline(text, ("stats", "sys"), _OWNERS):
        if isinstance(part, Lost):
            stats = None
            yield set_aside(part)
        elif isinstance(part, Whole):
            if depth:
                yield Skipped("statistics of one credential or node")
            elif part.element.tag == "stats":
                yield from _unpaired(stats)
                stats = part
            elif stats:
                yield from _sample(stats, dict(part.element.items()), hints)
                stats = None
            else:
                yield Skipped("sys without the cluster's stats")
        elif part.tag == ROOT:
            yield from _sample(stats, {}, hints) if stats and isinstance(part, Closed) else _unpaired(stats)
            stats, depth = None, 0
        elif isinstance(part, Opened):
            depth += 1
        elif depth:
            depth -= 1
        else:
            stats = None
            yield SetAside(part.line, f"one {part.tag} element has lost its start")
    yield from _unpaired(stats)


def _unpaired(stats: Whole | None) -> Iterator[SetAside]:
    if stats:
        yield SetAside(stats.line, "no sys element follows this stats element, so the output may be cut off")


def _sample(stats: Whole, system: dict[str, str], hints: Hints) -> Iterator[Record]:
    written = dict(stats.element.items()) | system
    numbers = {name: float(text) for name, text in written.items() if _NAME.fullmatch(name) and _NUMBER.fullmatch(text)}
    at = instant(system["time"]) if "time" in system else hints.at
    # To leave such a value out would say that it is 0.
    if huge := next((name for name, number in numbers.items() if abs(number) > _LARGEST), None):
        yield SetAside(stats.line, f"the statistics have an impossibly large value for {huge}")
    elif bad := next((name for name in written if name in GLOSSARY and name not in numbers), None):
        yield SetAside(stats.line, f"the statistics' {bad} is {quoted(written[bad])}, which is not a number")
    elif at is None:
        yield SetAside(stats.line, f"the statistics have the impossible time {quoted(system['time'])}")
    elif not numbers:
        yield SetAside(stats.line, "the statistics hold no number")
    else:
        yield Snapshot(Topic.STATISTICS, "showstats", at, Statistics(instant(written.get("statInitTime")), numbers))
        if (cores := count(written.get("UPP"))) is not None:
            yield Size(at, cores)
