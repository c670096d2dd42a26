"""Makes runs of the jobs that are just submitted, started and ended. events.py follows all the others.

Such a job's JOBEND says all there is to say, unless it lacks a detail that an earlier event has. So its earlier lines
are held back unread, and reach the plain reader only if the job turns out to be of another kind.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ...model.records import Record
from ..column import TRUTH, pa
from ..format import Hints, whole_lines
from ..piece import Piece
from .event_columns import END, events_in
from .events import Log, object_in


class _Held(NamedTuple):
    key: str
    stage: int
    # Of this line and those before it.
    details: int
    # Each with its number, and the latest time in the log at that line.
    lines: tuple[tuple[str, int, int], ...]


class Reader:
    whole = staticmethod(whole_lines)

    def __init__(self, hints: Hints) -> None:
        self._log = Log(hints)
        self._held: dict[str | None, _Held] = {}

    def __call__(self, content: bytes, first_line: int) -> Callable[[], tuple[Any, list[Record]]]:
        piece = Piece(content, first_line)
        table, events = events_in(piece)
        return partial(self._join, first_line, table, [column.values() for column in (piece.lines, *events)])

    def close(self) -> list[Record]:
        return [*(record for job_id in [*self._held] for record in self._release(job_id)), *self._log.close()]

    def _join(self, first_line: int, table: Any, events: list[list[Any]]) -> tuple[Any, list[Record]]:
        jobs = self._log.jobs
        records: list[Record] = []
        is_taken: list[bool] = []
        for number, (line, stage, at, job_id, key, details) in enumerate(zip(*events, strict=True), first_line):
            held = self._held.get(job_id)
            is_simple = bool(stage) and (held.key == key and held.stage < stage if held else key not in jobs)
            earlier_details, earlier_lines = held[2:] if held else (0, ())
            if stage == END:
                is_taken.append(is_simple := is_simple and not earlier_details & ~details)
            if not is_simple:
                records += self._release(job_id or object_in(line))
                records += self._read(line, number)
                continue
            if at > jobs.now:
                jobs.now = at
            if stage != END:
                lines = (*earlier_lines, (line, number, jobs.now))
                self._held[job_id] = _Held(key, stage, earlier_details | details, lines)
            elif held:
                del self._held[job_id]
        return table if all(is_taken) else table.filter(pa.array(is_taken, TRUTH)), records

    def _release(self, job_id: str | None) -> Iterator[Record]:
        """Read a job's held lines, each as of its own time."""
        if held := self._held.pop(job_id, None):
            jobs, now = self._log.jobs, self._log.jobs.now
            for line, number, then in held.lines:
                jobs.now = then
                yield from self._read(line, number)
            jobs.now = now

    def _read(self, line: str, number: int) -> Iterator[Record]:
        return self._log.read(io.StringIO(line, newline="\n"), number)
