"""Files that hold one reply about the cluster's state. They carry no time, so they take that of the hints."""

import re
from collections.abc import Callable, Iterator
from typing import TextIO

from lxml import etree

from ...model.limits import OUTPUT_BYTES, RECORD_BYTES, Limit
from ...model.records import Record, Skipped
from ...model.schedulers import Scheduler
from ..format import Format, Hints
from . import beans
from .documents import Members, first_document, object_of, unusable
from .state import merged, sample
from .xml_syntax import PARSER

_HEAD = 1 << 16
_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
# Headers or a banner may come first.
_LINE_START = r"(?:^|(?<=\r))[ \t]*+"


def _format(
    name: str,
    path: str,
    key: str,
    then: str,
    records: Callable[[Members, int], list[Record]],
    *,
    then_in_xml: str | None = None,
    limit: Limit = OUTPUT_BYTES,
) -> Format:
    """A reply is known by its one key, and by what `then` comes. Only those with `then_in_xml` may be XML."""
    opening = rf'\{{\s*"{key}"\s*:\s*(?:{then})'
    if then_in_xml is not None:
        opening += rf"|(?:<\?xml[^<>]*>\s*)?<{key}(?:\s[^<>]*)?>\s*{then_in_xml}"
    first, another = re.compile(f"{_LINE_START}(?:{opening})", re.MULTILINE), re.compile(opening)

    def read(source: TextIO, hints: Hints) -> Iterator[Record]:
        head = source.read(_HEAD)
        found = first.search(head)
        text = _whole(head[found.start() if found else 0 :], source, limit).lstrip()
        reply, rest = _from_xml(text, key) if found and text.startswith("<") else first_document(text)
        if reply and key not in reply:
            raise unusable(f"it is not that of the ResourceManager's {path}")
        if another.search(rest):
            raise unusable("the file holds several, which carry no times; import each alone, with --at")
        yield from records(reply, hints.at) or [Skipped(f"{path} without figures")]

    about = f"A saved reply of the ResourceManager's {path}, as JSON{'' if then_in_xml is None else ' or XML'}."
    return Format(name, Scheduler.YARN, about, lambda head: bool(first.search(head)), read)


def _whole(start: str, source: TextIO, limit: Limit) -> str:
    pieces, size = [start], len(start)
    while piece := source.read(_HEAD):
        pieces.append(piece)
        size += len(piece)
        if size > limit.value:
            raise unusable(f"it is over the limit of {limit.value:,} bytes")
    return "".join(pieces)


def _from_xml(text: str, key: str) -> tuple[Members, str]:
    body, end, rest = text[text.index(f"<{key}") :].partition(f"</{key}>")
    if not end:
        raise unusable("it is cut off; ask for it again")
    try:
        root = etree.fromstring((body + end).encode(errors="replace"), PARSER)
    except etree.XMLSyntaxError:
        raise unusable("it is not well-formed XML") from None
    return {key: _as_json(root)}, rest


def _as_json(element: etree.Element) -> object:
    """What the same reply has in JSON. XML repeats an element for a list, and has `type` as an attribute."""
    pairs = [(str(child.tag), _as_json(child)) for child in element]
    if kind := element.get(_TYPE):
        pairs.append(("type", kind))
    return object_of(pairs) or element.text


def _jmx(reply: Members, at: int) -> list[Record]:
    # The two kinds are asked for apart. Under one name, each would say that the other's rows are gone.
    return [
        *merged("yarn-jmx", at, jmx=[beans.of_queues(reply)]),
        *merged("yarn-jmx-partitions", at, jmx=[beans.of_partitions(reply)]),
    ]


FORMATS = (
    _format(
        "yarn-metrics",
        "/ws/v1/cluster/metrics",
        "clusterMetrics",
        r"\{",
        lambda reply, at: sample("yarn-metrics", at, metrics=reply),
        then_in_xml="",
        limit=RECORD_BYTES,
    ),
    _format(
        "yarn-scheduler",
        "/ws/v1/cluster/scheduler",
        "scheduler",
        r'\{\s*"schedulerInfo"',
        lambda reply, at: sample("yarn-scheduler", at, scheduler=reply),
        then_in_xml="<schedulerInfo",
    ),
    _format("yarn-jmx", "/jmx", "beans", r"\[", _jmx),
    _format(
        "yarn-nodes",
        "/ws/v1/cluster/nodes",
        "nodes",
        r'\{\s*"node"\s*:|(?:null|""|\{\s*\})\s*\}',
        lambda reply, at: sample("yarn-nodes", at, nodes=reply),
        then_in_xml="<node>",
    ),
    _format(
        "yarn-info",
        "/ws/v1/cluster/info",
        "clusterInfo",
        r"\{",
        lambda reply, at: [],
        then_in_xml="",
        limit=RECORD_BYTES,
    ),
)
