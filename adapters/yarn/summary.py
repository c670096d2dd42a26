"""The line that a ResourceManager logs for each application that ends, in its own log or among the main log's."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.limits import RECORD_BYTES
from ...model.records import Record
from ..format import BulkReader, Hints
from .application import GPU, RESOURCE_SECONDS, Fields, run_of, set_aside

LOGGER, _FIRST_KEY = "ApplicationSummary", "appId="
# The layout is the site's choice. Ambari's has the file and line after the logger's name.
_SUMMARY = re.compile(rf"^[^=\n]{{0,300}}?{LOGGER}\b[^=,\n]{{0,80}}?{_FIRST_KEY}", re.MULTILINE)
_MAIN_LOG = re.compile(
    r"^STARTUP_MSG: Starting ResourceManager"
    r"|^[\[0-9][^=\n]{0,60}?\b(?:DEBUG|INFO|WARN|ERROR|FATAL)\]? {1,3}(?:\[[^\]\n]{0,100}\] )?"
    r"(?:org\.apache\.hadoop\.yarn\.server\.resourcemanager\."
    r"|(?:resourcemanager|rmapp|attempt|rmcontainer|rmnode)\.(?:RM|Resource|ClientRM)"
    r"|capacity\.(?:Capacity|Leaf|Parent)|fair\.(?:Fair|FS))",
    re.MULTILINE,
)
_PAIR = re.compile(r"(\w+)=((?>(?:[^\\,]++|\\.)*)\\?)(?:,|\Z)")
_ESCAPE = re.compile(r"\\(.)")
_LINE_BREAKS = {"n": "\n", "r": "\r"}
_GPU_SECONDS = re.compile(rf"(?:^|, )(\S+) {re.escape(GPU)}-seconds")

_REST_NAMES = {
    "appId": "id",
    "startTime": "startedTime",
    "finishTime": "finishedTime",
    **{name: name for name in ("name", "user", "queue", "state", "finalStatus", "launchTime")},
    **{name: name for name in ("memorySeconds", "vcoreSeconds", "applicationType", "applicationTags")},
}
# Nothing that is read comes after this, so a line that reaches it may be cut anywhere.
_BEYOND = "diagnostics"
# No release ends its lines with one of these.
NEVER_LAST = ("memorySeconds", "vcoreSeconds", "resourceSeconds")
_CUT = "is on a line that is cut off or has no line end; import the log again once it is whole"
_TOO_LARGE = f"is on a line over the limit of {RECORD_BYTES.value:,} bytes"


def recognises(head: str) -> bool:
    return bool((LOGGER in head and _SUMMARY.search(head)) or _MAIN_LOG.search(head))


def read(source: TextIO, hints: Hints) -> Iterator[Record]:
    longest = RECORD_BYTES.value
    for number, line in enumerate(iter(lambda: source.readline(longest + 1), ""), 1):
        rest = line
        while len(rest) > longest and not rest.endswith("\n"):
            rest = source.readline(longest + 1)
        if LOGGER not in line or not _SUMMARY.match(line):
            continue
        if len(line.encode(errors="replace")) > longest:
            values, _ = _values(line[line.index(_FIRST_KEY) :])
            yield set_aside(_fields(_without_last(values)), number, _TOO_LARGE)
            continue
        # An equals sign in a value is escaped. So a second id is a line written after one that a crash cut off.
        _, *texts = line.split(_FIRST_KEY)
        for text in texts:
            yield _record(_FIRST_KEY + text, number, hints)


def bulk(head: bytes, hints: Hints) -> BulkReader:
    from .summary_bulk import Reader  # Arrow is slow to import

    return Reader(hints)


def _record(text: str, number: int, hints: Hints) -> Record:
    values, fault = _values(text.rstrip("\r\n"))
    may_end_here = "finalStatus" in values and next(reversed(values)) not in NEVER_LAST
    if _BEYOND not in values and not (text.endswith("\n") and may_end_here):
        fault = fault or _CUT
    if fault:
        return set_aside(_fields(_without_last(values)), number, fault)
    return run_of(_fields(values), number, hints)


def _values(text: str) -> tuple[dict[str, str], str | None]:
    """The values, still escaped, as far as they can be read; and what stopped that."""
    values: dict[str, str] = {}
    at = 0
    while at < len(text) and _BEYOND not in values:
        pair = _PAIR.match(text, at)
        if pair is None:
            return values, "has text that is not key=value" if "," in text[at:] else _CUT
        if pair[1] in values:
            return values, f"has two values for {pair[1][:60]}"
        values[pair[1]], at = pair[2], pair.end()
    return values, None


def _without_last(values: dict[str, str]) -> dict[str, str]:
    return dict(list(values.items())[:-1])


def _fields(values: dict[str, str]) -> Fields:
    fields: dict[str, object] = {
        ours: unescaped(values[theirs])
        for theirs, ours in _REST_NAMES.items()
        # As a name, N/A is what REST gives too.
        if theirs in values and (values[theirs] != "N/A" or theirs == "name")
    }
    if gpus := _GPU_SECONDS.search(unescaped(values.get("resourceSeconds", ""))):
        fields[RESOURCE_SECONDS] = {GPU: gpus[1]}
    return fields


def unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda found: _LINE_BREAKS.get(found[1], found[1]), value) if "\\" in value else value
