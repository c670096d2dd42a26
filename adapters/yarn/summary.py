"""The line that a ResourceManager logs for each application that ends, in its own log or among the main log's."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.records import Record
from ..format import Hints
from ..input.frames import line_frame, map_ahead
from ..input.lines import blocks
from .mapping import runs_of
from .summary_fields import LOGGER, START, fields_of

NAME = "yarn-summary"

_SUMMARY = re.compile(START, re.MULTILINE)
_MAIN_LOG = re.compile(
    r"^STARTUP_MSG: Starting ResourceManager"
    r"|^[\[0-9][^=\n]{0,60}?\b(?:DEBUG|INFO|WARN|ERROR|FATAL)\]? {1,3}(?:\[[^\]\n]{0,100}\] )?"
    r"(?:org\.apache\.hadoop\.yarn\.server\.resourcemanager\."
    r"|(?:resourcemanager|rmapp|attempt|rmcontainer|rmnode)\.(?:RM|Resource|ClientRM)"
    r"|capacity\.(?:Capacity|Leaf|Parent)|fair\.(?:Fair|FS))",
    re.MULTILINE,
)


def recognises(head: str) -> bool:
    return bool((LOGGER in head and _SUMMARY.search(head)) or _MAIN_LOG.search(head))


def read(source: TextIO, hints: Hints) -> Iterator[Record]:
    for records in map_ahead(lambda block: runs_of(fields_of(line_frame(block)), hints), blocks(source)):
        yield from records
