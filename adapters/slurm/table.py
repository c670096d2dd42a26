"""The tables that sinfo and squeue print: with bars or spaces between the columns, and with a header or none."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TextIO

from ...model.errors import quoted
from ...model.records import SetAside
from ..input.bad_record import BadRecord

_LONGEST_LINE = 1 << 20
# Before its header, --long prints the date and --clusters the cluster.
_PREAMBLE_LINES = 20


class Damaged(BadRecord):
    """A sample is all or nothing, since part of a list would pass for a quiet cluster."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.record = SetAside(line, cause)


@dataclass(frozen=True)
class Table:
    # Our name for each column that is read, by its title or its name for --Format, in lower case.
    titles: Mapping[str, str]
    is_header: Callable[[Sequence[str]], bool]
    # Layouts that are known without a header: the pattern of a line, and its columns.
    known: Mapping[re.Pattern[str], Sequence[str]]

    def recognises(self, head: str) -> bool:
        return any(self.is_header(_cells(line)) or self._known(line) for line in head.split("\n")[:_PREAMBLE_LINES])

    def rows(self, text: TextIO, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
        names: list[str | None] = []
        said = ""
        for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
            if not line.strip():
                continue
            if self.is_header(cells := _cells(line)):
                if names:
                    raise Damaged(number, "a second table starts here; save each sample in a file of its own")
                names = self._named(cells)
                continue
            if not names and not (names := self._named(columns or self._known(line))):
                said = said or line.strip()
                continue
            # The last column may be a reason, in words.
            if len(cells) < len(names) or (len(cells) > len(names) and names[-1] != "reason"):
                raise Damaged(number, f"the line has {len(cells)} columns, not {len(names)}")
            yield number, {name: cell for name, cell in zip(names, cells, strict=False) if name}
        if not names:
            raise Damaged(None, f"there is no header, and the columns of {quoted(said)} are not known")

    def _known(self, line: str) -> Sequence[str]:
        return next((columns for shape, columns in self.known.items() if shape.fullmatch(line.strip())), ())

    def _named(self, titles: Sequence[str]) -> list[str | None]:
        return [self.titles.get(title.strip().lower()) for title in titles]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().removesuffix("|").split("|")] if "|" in line else line.split()
