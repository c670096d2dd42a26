"""Guaranteed resource pools, from bresources -g and bsla.

Their layout is known only from IBM's manuals and varies by fix pack, so lines and columns are found by their labels.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from ...model.errors import quoted
from ...model.lsf.configuration import Consumer, Listing, Pool
from ...model.records import LoadFinding, Record
from ...model.samples import Snapshot, Topic
from ...model.schedulers import Scheduler
from ..format import Format, Hints
from .listings import cut_off, figure, is_prompt, not_from, number, output_lines, unreadable

_POOL = re.compile(r"^[ \t]*GUARANTEED RESOURCE POOL[ \t]*:[ \t]*(\S+)", re.MULTILINE)
_SLA = re.compile(r"^[ \t]*SERVICE CLASS NAME[ \t]*:[ \t]*(\S+)", re.MULTILINE)
_POOL_TABLE = re.compile(r"^[ \t]*POOL[ _]NAME[ \t]+TYPE\b", re.MULTILINE)
_CONSUMER_TABLE = re.compile(r"[ \t]*CONSUMERS?[ \t]+[A-Z]")
# A column's heading may be on one line, or on two.
_WORD = re.compile(r"POOL NAME|(?:GUAR\w*|TOTAL)[ _](?:CONFIG\w*|USED)\b|\S+")
_MOST_COLUMNS = 50


class _Line(NamedTuple):
    number: int
    text: str


class _Row(NamedTuple):
    line: int
    name: str
    # By the last word of the heading, but for the USED columns: see `_labels`.
    cells: dict[str, str]

    def figure(self, label: str) -> float | None:
        return figure(self.cells.get(label, "-"), self.line)

    def consumer(self, name: str) -> Consumer:
        return Consumer(name, self.figure("CONFIG"), self.figure("USED"), self.figure("TOTAL USED"))


def _read_pools(stream: TextIO, hints: Hints) -> Iterator[Record]:
    lines, doubts = _numbered(stream)
    if blocks := _blocks(lines, _POOL):
        source, pools = Listing.POOLS_LONG, [_long(name, block) for name, block in blocks]
        _check_last(pools)
    elif any(_POOL_TABLE.match(line.text) for line in lines):
        source, pools = Listing.POOLS_SHORT, [_short(row) for row in _table(lines, _POOL_TABLE)]
    else:
        raise not_from("bresources -g", 'line "GUARANTEED RESOURCE POOL:" and no heading POOL_NAME')
    yield from doubts
    yield Snapshot(Topic.RESOURCE_POOLS, source, hints.at, tuple(pools))


def _short(row: _Row) -> Pool:
    total, free, guaranteed, used = map(row.figure, ("TOTAL", "FREE", "CONFIG", "USED"))
    return Pool(row.name, *_type(row.cells.get("TYPE")), row.cells.get("STATUS"), total, free, guaranteed, used)


def _long(name: str, block: list[_Line]) -> Pool:
    said = _labelled(block)
    total, free, guaranteed, used = (
        number(said.get(label, "")) for label in ("TOTAL", "FREE", "GUARANTEE CONFIGURED", "GUARANTEE USED")
    )
    return Pool(
        name,
        *_type(said.get("TYPE")),
        status=said.get("STATUS"),
        total=total,
        free=free,
        guaranteed=guaranteed,
        used=used,
        distribution=said.get("DISTRIBUTION"),
        loan_policies=said.get("LOAN POLICIES"),
        host_selection=said.get("HOSTS"),
        consumers=tuple(row.consumer(row.name) for row in _table(block, _CONSUMER_TABLE)),
    )


def _check_last(pools: list[Pool]) -> None:
    last = pools[-1]
    if last.status is None and last.total is None:
        raise cut_off(f"the pool {quoted(last.name)} has no status and no total")
    if last.distribution and not last.consumers and any(pool.consumers for pool in pools):
        raise cut_off(f"the pool {quoted(last.name)} has no table of consumers")


def _read_slas(stream: TextIO, hints: Hints) -> Iterator[Record]:
    lines, doubts = _numbered(stream)
    if not (blocks := _blocks(lines, _SLA)):
        raise not_from("bsla", 'line "SERVICE CLASS NAME:"')
    if not any("GOAL" in line.text or _POOL_TABLE.match(line.text) for line in blocks[-1][1]):
        raise cut_off(f"the service class {quoted(blocks[-1][0])} has no goal")
    types: dict[str, str | None] = {}
    consumers: dict[str, list[Consumer]] = {}
    for sla, block in blocks:
        for row in _table(block, _POOL_TABLE):
            types[row.name] = row.cells.get("TYPE")
            consumers.setdefault(row.name, []).append(row.consumer(sla))
    content = tuple(Pool(name, *_type(kind), consumers=tuple(consumers[name])) for name, kind in types.items())
    yield from doubts
    yield Snapshot(Topic.RESOURCE_POOLS, Listing.BSLA, hints.at, content)


def _numbered(stream: TextIO) -> tuple[list[_Line], list[LoadFinding]]:
    lines, doubts = output_lines(stream)
    return [_Line(*line) for line in enumerate(lines, 1)], doubts


def _blocks(lines: list[_Line], title: re.Pattern[str]) -> list[tuple[str, list[_Line]]]:
    blocks: list[tuple[str, list[_Line]]] = []
    for line in lines:
        if named := title.match(line.text):
            blocks.append((named[1], []))
        elif blocks:
            blocks[-1][1].append(line)
    return blocks


def _labelled(block: list[_Line]) -> dict[str, str]:
    """The lines `LABEL: text` and `LABEL number`. The first of a label counts."""
    said: dict[str, str] = {}
    for line in block:
        text = " ".join(line.text.split())
        label, _, value = text.partition(":") if ":" in text else text.rpartition(" ")
        if value.strip():
            said.setdefault(label.strip().replace("_", " "), value.strip())
    return said


def _table(lines: list[_Line], heading: re.Pattern[str]) -> Iterator[_Row]:
    """The rows under a heading, up to the first line that is no row."""
    start = next((index for index, line in enumerate(lines) if heading.match(line.text)), None)
    if start is None:
        return
    labels = _labels(lines[start - 1].text if start else "", lines[start].text)
    after_gap = False
    for line in lines[start + 1 :]:
        if not line.text.strip(" \t-="):
            after_gap = True
            continue
        words = line.text.split()
        has_figures = any(word == "-" or number(word) is not None for word in words[1:])
        if not has_figures or is_prompt(line.text) or any(word.endswith(":") for word in words):
            return
        if len(words) != len(labels):
            if after_gap and words[0].isupper():  # a label of the next part
                return
            raise unreadable(line.number, f"has {len(words)} columns under a heading of {len(labels)}")
        yield _Row(line.number, words[0], dict(zip(labels, words, strict=True)))


def _labels(upper: str, lower: str) -> list[str]:
    """Several columns end in USED, and the word above tells them apart. The guarantee's is plain USED here."""
    above = list(islice(_WORD.finditer(upper), _MOST_COLUMNS))
    labels: list[str] = []
    for word in islice(_WORD.finditer(lower), _MOST_COLUMNS):
        over = next((top[0] for top in above if top.start() < word.end() and word.start() < top.end()), "")
        *first, label = word[0].replace("_", " ").split() or [""]
        over = first[0] if first else over
        label = "CONFIG" if label.startswith("CONFIG") else label
        if label == "USED" and over and not over.startswith("GUAR"):
            label = f"{over} USED"
        if label in labels:  # the two lines are not aligned
            label = "TOTAL USED" if label == "USED" and "TOTAL USED" not in labels else ""
        labels.append(label)
    return labels


def _type(written: str | None) -> tuple[str | None, str | None]:
    """`package[slots=2]` is a type and its unit."""
    kind, _, unit = (written or "").partition("[")
    return kind.strip() or None, unit.removesuffix("]") or None


def _is_pools(head: str) -> bool:
    return bool(_POOL.search(head) or (_POOL_TABLE.search(head) and not _SLA.search(head)))


POOLS = Format("lsf-pools", Scheduler.LSF, "The output of bresources -g -l or bresources -g.", _is_pools, _read_pools)
BSLA = Format("lsf-bsla", Scheduler.LSF, "The output of bsla.", lambda head: bool(_SLA.search(head)), _read_slas)
FORMATS = (POOLS, BSLA)
