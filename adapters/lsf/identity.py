"""The output of `lsid`, which is often saved with the rest and holds no usage."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.errors import Code, Problem
from ...model.records import Record, Skipped
from ..format import Hints

_NAMES = re.compile(r"^My cluster name is \S++\s++My (?:master|management host) name is ", re.MULTILINE)


def recognises(head: str) -> bool:
    return bool(_NAMES.search(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    if not recognises(text.read(1 << 16)):
        raise Problem(Code.BAD_INPUT, "This names no cluster, so it is not the output of `lsid`.")
    yield Skipped("lsid")
