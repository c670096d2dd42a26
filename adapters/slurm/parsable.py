"""`sacct --parsable2` and `--parsable`. A record is a line, unless a name holds line breaks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import partial
from typing import NamedTuple, TextIO

import polars as pl
from polars import col

from ...model.records import Record, SetAside, Skipped, job_key
from ..format import Hints
from ..input.bad_record import BadRecord
from ..input.frames import map_ahead
from ..input.lines import blocks
from ..neighbours import is_prose, span_of
from .cells import Stretch, cells_in, cells_of, stretches_in
from .columns import part_of
from .durations import run_time_ms_in
from .fields import Entry, frame_of
from .layout import JOB_ID
from .listing import records_in
from .odd_lines import LONGEST_LINE, CommentedOut, Damaged, Fitted, Line, OddLines, RestOfText, Verdict
from .runs import with_runs
from .steps import BELOW, REST_OF_TEXT, Part, with_steps
from .times import readings

_SECOND_RECORD = "the line seems to hold a second record, which was not read"
_TEXT = col("text")
_MAY_BE_PLAIN = _TEXT.str.ends_with("\n") & ~_TEXT.str.starts_with("#") & (_TEXT.str.len_chars() <= LONGEST_LINE)


class _Sorted(NamedTuple):
    """The lines of a block."""

    # Those that are each one readable record.
    plain: Part
    # The numbers of the first and the last of those.
    span: tuple[int, int] | None
    odd: list[Line]


def read(text: TextIO, hints: Hints, listed_at: int = 0) -> Iterator[Record]:
    """`listed_at` is when sacct ran, if we ran it."""
    lines = map_ahead(partial(_sorted, hints.zone), stretches_in(blocks(text), hints.columns))
    shards_per_gpu = hints.settings.shards_per_gpu
    read_parts = _parts(lines, OddLines(is_saved=not listed_at), hints.zone)
    parts = (Part(with_runs(entries, shards_per_gpu), below) for entries, below in read_parts)
    skipped = Counter[str]()
    yield from records_in(with_steps(parts, skipped), hints, listed_at)
    yield from (Skipped(kind, count) for kind, count in sorted(skipped.items()))


def _sorted(zone: tzinfo, stretches: list[Stretch]) -> _Sorted:
    entries, steps = part_of(pl.concat(map(cells_in, stretches)), zone)
    faults = dict(entries.select("line", "fault").drop_nulls().iter_rows())
    readable = pl.concat([entries.filter(col("fault").is_null())["line"], steps["line"]])
    lines = pl.concat(each.lines.with_columns(stretch=place) for place, each in enumerate(stretches))
    is_plain = lines.select(_MAY_BE_PLAIN & _is_among(readable)).to_series()
    plain, odd = lines["line"].filter(is_plain), lines.filter(~is_plain)
    layouts = {place: each.layout for place, each in enumerate(stretches)}
    return _Sorted(
        Part(entries.filter(~_is_among(odd["line"])), steps.filter(~_is_among(odd["line"]))),
        (plain[0], plain[-1]) if len(plain) else None,
        [Line(number, text, layouts[place], faults.get(number)) for number, text, place in odd.iter_rows()],
    )


def _is_among(lines: pl.Series) -> pl.Expr:
    return col("line").is_in(lines.implode())


def _parts(sorted_blocks: Iterable[_Sorted], odd_lines: OddLines, zone: tzinfo) -> Iterator[Part]:
    first_record: int | None = None
    last: Part | None = None
    for plain, span, odd in sorted_blocks:
        if span:
            first_record = first_record or span[0]
        verdicts: list[Verdict] = []
        for line in odd:
            verdicts += odd_lines.read(line, follows_a_record=first_record is not None and first_record < line.number)
        if span:
            verdicts += odd_lines.reach(span[1] + 1)
        yield _with_verdicts(plain, verdicts, zone)
        last = plain
    if last and (verdicts := list(odd_lines.abandon())):
        yield _with_verdicts(Part(last.entries.clear(), last.below.clear()), verdicts, zone)


def _with_verdicts(plain: Part, verdicts: list[Verdict], zone: tzinfo) -> Part:
    if not verdicts:
        return plain
    parts = [plain]
    faults: dict[int, str] = {}
    if fitted := [(each.line.number, each.line.layout, each.fields) for each in verdicts if isinstance(each, Fitted)]:
        entries, steps = part_of(cells_of(fitted), zone)
        faults = dict(entries.select("line", "fault").drop_nulls().iter_rows())
        parts.append(Part(entries.filter(col("fault").is_null()), steps))
    parts.append(_others(verdicts, faults, zone))
    return Part(_merged(part.entries for part in parts), _merged(part.below for part in parts))


def _merged(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal").sort("line", maintain_order=True)


def _others(verdicts: list[Verdict], faults: dict[int, str], zone: tzinfo) -> Part:
    """All but the jobs and steps. `faults` are those of the fitted records, by line."""
    entries: list[Entry] = []
    below: list[dict[str, object]] = []
    for verdict in verdicts:
        number = verdict.line.number
        match verdict:
            case CommentedOut():
                entries.append((number, "", Skipped("commented-out line")))
            case RestOfText(line):
                more_name = line.text.rstrip("\r\n") if line.layout.names[-1] == "jobname" else None
                below.append({"line": number, "kind": REST_OF_TEXT, "more_name": more_name})
            case Damaged():
                entries.append((number, "", _set_aside(verdict, zone)))
            case Fitted(line, fields, holds_another):
                if number in faults:
                    entries.append((number, "", _set_aside(Damaged(line, fields, faults[number]), zone)))
                elif holds_another:
                    entries.append((number, "", SetAside(number, _SECOND_RECORD)))
    return Part(frame_of(entries), pl.DataFrame(below, BELOW))


def _set_aside(damaged: Damaged, zone: tzinfo) -> SetAside:
    """With the run's key and time where they can be read, so that answers warn until a whole copy is loaded."""
    line, fields, cause = damaged
    if is_prose(line.text) and len(line.fields) == 1:
        return SetAside(line.number, cause, holds_usage=False)
    job_id, raw_id, submit, start, end, elapsed = (
        line.layout.cell(fields, name) or "" for name in ("JobID", "JobIDRaw", "Submit", "Start", "End", "Elapsed")
    )
    submitted_at, started_at, ended_at = (_certain(text, zone) for text in (submit, start, end))
    own = span_of(submitted_at, started_at, ended_at, started_at and started_at + run_time_ms_in(elapsed))
    is_cut = not line.text.endswith("\n") and len(line.text) < LONGEST_LINE
    if not JOB_ID.fullmatch(job_id):
        return SetAside(line.number, cause, around=own, is_cut=is_cut)
    has_key = submitted_at and JOB_ID.fullmatch(raw_id) and "." not in raw_id
    key = job_key(raw_id, submitted_at)[:100] if has_key else None
    record = SetAside(line.number, f"job {job_id[:80]}: {cause}", key, ended_at, is_cut=is_cut)
    if not ended_at:
        return record._replace(around=own)
    return record if key else record._replace(since=submitted_at or started_at)


def _certain(text: str, zone: tzinfo) -> int | None:
    try:
        moments = readings(text, zone)
    except BadRecord:
        return None
    return moments[0] if len(moments) == 1 else None
