"""Gives each job what the lines below it say: its steps, and the rest of its name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from ..input.frames import WIDE
from .runs import IS_RUN, plausible_peak, used_memory

STEP, REST_OF_TEXT = "step", "further line of a name"
# A line that belongs to the entry above it.
BELOW = {
    "line": pl.Int64(),
    "kind": pl.String(),
    # Of a step.
    "step_of": pl.String(),
    "peak_kib": WIDE,
    "used_kib": WIDE,
    "is_running": pl.Boolean(),
    "has_user": pl.Boolean(),
    # Of a further line, if the text that it goes on with is JobName.
    "more_name": pl.String(),
}

_LONGEST_NAME = 1024
_NO_STEP = "its id has a point, like a step's, but it names a user; a spreadsheet may have rewritten the id"

_IS_STEP = col("kind") == STEP
_IS_OWN_STEP = _IS_STEP & col("step_of").eq_missing(col("job_above"))
# sacct names the user on a job's own line only.
_IS_NO_STEP = _IS_STEP & ~_IS_OWN_STEP & col("has_user")


class Part(NamedTuple):
    """Of the output. Both frames are in the order of their lines."""

    entries: pl.DataFrame
    below: pl.DataFrame


def with_steps(parts: Iterable[Part], skipped: Counter[str]) -> Iterator[pl.DataFrame]:
    """For entries that `with_runs` gave. The lines below them are counted in `skipped`."""
    held: list[pl.DataFrame] = []
    for part in parts:
        entries = pl.concat([*held, part.entries.with_columns(has_steps=False)])
        below = _with_job_above(part.below, entries)
        no_steps, below = below.filter(_IS_NO_STEP), below.filter(~_IS_NO_STEP)
        skipped.update(dict(below["kind"].value_counts().iter_rows()))
        entries = _joined(_with_whole_names(entries, below), below)

        # The next part may go on with the last run.
        held = [entries.tail(1)] if entries.tail(1).select(IS_RUN.any()).item() else []
        entries = entries.head(len(entries) - len(held))
        if len(no_steps):
            set_aside = no_steps.select("line", cause="job " + col("step_of") + f": {_NO_STEP}", records=1)
            entries = pl.concat([entries, set_aside], how="diagonal_relaxed").sort("line", maintain_order=True)
        yield entries
    yield from held


def _with_job_above(below: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """Add the `row` of the entry above, and its id if it is a run."""
    above = entries.with_row_index("row").select("line", "row", job_above=pl.when(IS_RUN).then("job_id"))
    # A line that holds a second record is a step before it is set aside.
    return below.join_asof(above, on="line", allow_exact_matches=False)


def _joined(entries: pl.DataFrame, below: pl.DataFrame) -> pl.DataFrame:
    each_line = below.select(
        "row",
        *(pl.when(_IS_OWN_STEP).then(plausible_peak(col(peak))).cast(pl.Int64) for peak in ("peak_kib", "used_kib")),
        is_running=_IS_OWN_STEP & col("is_running"),
        is_step=_IS_STEP,
    )
    totals = each_line.group_by("row").agg(pl.all().max(), lines=pl.len())
    totals = entries.select(row=pl.row_index()).join(totals, "row", how="left", maintain_order="left")
    used_kib = used_memory(pl.lit(totals["used_kib"]), pl.lit(totals["peak_kib"]), col("nodes"))
    return entries.with_columns(
        # A step reports its CPU time when it ends, which can be after its job.
        pl.when(~totals["is_running"].fill_null(False)).then(col("cpu_us", "system_us")),
        peak_memory_kib=pl.max_horizontal("peak_memory_kib", totals["peak_kib"]),
        used_memory_kib=pl.max_horizontal("used_memory_kib", used_kib),
        has_steps=col("has_steps") | totals["is_step"].fill_null(False),
        records=col("records") + totals["lines"].fill_null(0),
    )


def _with_whole_names(entries: pl.DataFrame, below: pl.DataFrame) -> pl.DataFrame:
    """After a job's first step, further lines are of that step's name."""
    if below["more_name"].is_null().all():
        return entries
    rests = below.filter(_IS_STEP.cum_sum().over("row") == 0, col("more_name").is_not_null())
    rests = rests.group_by("row").agg(rest=col("more_name").str.join("\n"))
    whole_name = (col("name").fill_null("") + "\n" + col("rest")).str.head(_LONGEST_NAME)
    named = entries.with_row_index("row").join(rests, "row", how="left", maintain_order="left")
    return named.with_columns(name=pl.coalesce(pl.when(~col("has_steps")).then(whole_name), "name")).drop("row", "rest")
