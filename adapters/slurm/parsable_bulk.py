"""Takes ordinary finished jobs, with their steps, out of sacct's output. parsable.py reads the lines between."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...model.errors import Problem
from ...model.records import Record
from ..column import INTEGER, TEXT, Column, concatenated, counting, integers, repeated, tried
from ..fields import Fields
from ..format import Hints, whole_lines
from ..piece import Piece, bytes_of, marks
from .columns import IDS
from .layout import Layout, first_layout
from .parsable import STEP, Output
from .runs_bulk import SHAPES, Cells, runs
from .values import Unreadable, size_kib

_DELIMITERS = frozenset("|;\t\x01\x1e\x1f")
_PEAK_BITS = 40


class _Jobs(NamedTuple):
    table: Any
    cluster: str
    # For each row: the place of its line, the place after its last step, and its end.
    spans: list[tuple[int, int, int]]


def reader_for(head: bytes, hints: Hints) -> "Reader | None":
    try:
        layout = first_layout([*io.StringIO(head.decode("utf-8-sig", "replace"), newline="\n")], hints.columns)
    except Problem:
        return None
    has_times = None not in (layout.place("start"), layout.place("end"), layout.place("elapsedraw", "elapsed"))
    return Reader(layout, hints) if has_times and layout.delimiter in _DELIMITERS else None


class Reader:
    whole = staticmethod(whole_lines)

    def __init__(self, layout: Layout, hints: Hints) -> None:
        self._layout, self._hints, self._output = layout, hints, Output(hints)
        delimiter = rf"\x{ord(layout.delimiter):02x}"
        self._ordinary = delimiter.join(f"(?:{SHAPES.get(name, _any_text(delimiter))})" for name in layout.names)

    def __call__(self, content: bytes, first_line: int) -> Callable[[], tuple[Any, list[Record]]]:
        piece = Piece(content, first_line)
        text = bytes_of(piece.lines)
        separators = self._layout.delimiter + ("\r\n" if b"\r" in content else "\n")
        cells = partial(self._cells, Fields(piece.lines, text, marks(separators, text)))
        fits = piece.matching(self._ordinary) & ~piece.lines.starts_with("#")
        return partial(self._join, piece, self._jobs(fits, cells))

    def close(self) -> list[Record]:
        return list(self._output.close())

    def _cells(self, fields: Fields, lines: Column, names: str) -> Column:
        if (place := self._layout.place(*names.split())) is None:
            return repeated(None, TEXT, len(lines))
        return fields.text(lines, place).part(0, -1)

    def _jobs(self, fits: Column, cells: Callable[[Column, str], Column]) -> _Jobs:
        is_job, is_step, peaks = _steps(fits, cells)
        firsts, others = is_job.places(), (~is_step).places()
        ends = concatenated(others, integers([len(fits)]))[1:].only(is_job[others])
        # Each job's peaks are lifted above those before, so that one running maximum serves them all.
        floors = (~is_step).totals()[1:] * (1 << _PEAK_BITS)
        peaks = ((floors + peaks.otherwise(0)).highest() - floors)[ends - 1].positive()

        clusters = cells(firsts, IDS[2]).otherwise("")
        cluster = self._likely_ours(clusters)
        jobs: Cells = partial(cells, firsts)
        table, is_sound = runs(jobs, clusters.equals(cluster), peaks, self._hints.zone)
        firsts, ends = firsts.only(is_sound), ends.only(is_sound)
        # Any other line may still belong to the job before it.
        is_whole = ends.among(firsts)
        table = table.filter(is_whole.array)
        spans = firsts.only(is_whole).values(), ends.only(is_whole).values(), table["ended_at"].to_pylist()
        return _Jobs(table, cluster.lower(), [*zip(*spans, strict=True)])

    def _likely_ours(self, clusters: Column) -> str:
        names: list[str] = clusters.array.unique().to_pylist() or [""]
        return next((name for name in names if name.lower() == self._hints.cluster.lower()), names[0])

    def _join(self, piece: Piece, jobs: _Jobs) -> tuple[Any, list[Record]]:
        output, at, is_expected = self._output, 0, False
        records: list[Record] = []
        rows: list[int] = []
        for row, (first, end, ended_at) in enumerate(jobs.spans):
            if first > at or not is_expected:
                records += output.read(piece.text(at, first))
                at = first
                if not (is_expected := output.expects(self._layout, jobs.cluster)):
                    continue
                records += output.pause()
            output.pass_over(end - first, ended_at)
            records += [STEP] * (end - first - 1)
            rows.append(row)
            at = end
        records += output.read(piece.text(at, len(piece.lines)))
        return jobs.table if len(rows) == len(jobs.spans) else jobs.table.take(integers(rows).array), records


def _any_text(delimiter: str) -> str:
    return rf"[^{delimiter}\r\n\x00]*"


def _steps(fits: Column, cells: Callable[[Column, str], Column]) -> tuple[Column, Column, Column]:
    """Which lines are jobs, which are finished steps of the job above, and those steps' peak memory."""
    lines = counting(len(fits))
    ids = cells(lines.where(fits), IDS[0]).split(".")
    job_ids, is_job, has_point = ids[0], ids.sizes().equals(1), ids.sizes().equals(2)
    above = lines.where(~has_point, 0).highest()
    is_step = has_point & job_ids.equals(job_ids[above])
    steps = lines.where(is_step)
    sizes = cells(steps, "maxrss")
    peaks = sizes.where(sizes.ends_with("K")).part(0, -1).number()
    is_read, others = tried(_size, Unreadable, [INTEGER], sizes.where(~peaks.known()))
    peaks = peaks.otherwise(others)
    is_odd = cells(steps, "state").equals("RUNNING") | (peaks >= 1 << _PEAK_BITS)
    is_step = (is_step & is_read & ~is_odd.otherwise(False)).otherwise(False)
    return is_job, is_step, peaks.where(is_step)


def _size(text: str | None) -> tuple[int | None]:
    return (size_kib(text or ""),)
