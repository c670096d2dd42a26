"""Runs that cannot be true, and the words with which each is set aside."""

from typing import Any

import polars as pl
from polars import col

from ..model import plausibility
from ..model.findings import FindingCode
from ..model.plausibility import LARGEST_AMOUNT, LARGEST_COUNT, LARGEST_NODE_MIB, LATEST, LONGEST_KEY, YEAR_MS
from ..model.records import SetAside
from .input.frames import first_that_holds, positive
from .neighbours import span_of

LAST_MOMENT = pl.coalesce("ended_at", "seen_at")
_FIRST = pl.min_horizontal("submitted_at", "started_at", LAST_MOMENT)
_LAST = pl.max_horizontal("submitted_at", "started_at", LAST_MOMENT)
_LONGEST_YEARS = 10
_NODE_MIB = col("memory_mib_ms").cast(pl.Float64) / positive(col("node_ms")).cast(pl.Float64)

_IMPOSSIBLE_TIME = "has a time before 1970 or after 2099"
_END_BEFORE_START = "ends before it starts"
_LONG_KEY = f"the job's id is over {LONGEST_KEY} characters long"


def _bounds(names: tuple[str, ...], largest: int) -> dict[str, pl.Expr]:
    checks: dict[str, pl.Expr] = {}
    for name in names:
        checks[f"has a negative value for {name}"] = col(name) < 0
        checks[f"has an impossibly large value for {name}"] = col(name) > largest
    return checks


# The first that holds is the cause.
_CHECKS = {
    "has neither an end nor a time at which it was seen": LAST_MOMENT.is_null(),
    _IMPOSSIBLE_TIME: _FIRST.le(0) | _LAST.ge(LATEST),
    _END_BEFORE_START: col("started_at") > LAST_MOMENT,
    f"lasts over {_LONGEST_YEARS} years from its submission": _LAST - _FIRST > _LONGEST_YEARS * YEAR_MS,
    "has an impossible exit code": col("exit_code").abs() > LARGEST_COUNT,
    _LONG_KEY: col("key").str.len_chars() > LONGEST_KEY,
    **_bounds(plausibility.RUN_COUNTS, LARGEST_COUNT),
    **_bounds(plausibility.RUN_AMOUNTS, LARGEST_AMOUNT),
    f"holds over {LARGEST_NODE_MIB >> 20} TiB of memory on a node": _NODE_MIB > LARGEST_NODE_MIB,
}
# Null for a run that can be true.
FIRST_FAILED = first_that_holds(*_CHECKS.items())


def set_aside(run: dict[str, Any]) -> SetAside:
    """For a row with FIRST_FAILED as `failed`."""
    line, failed, job, key = run["line"], run["failed"], f"job {run['job_id'][:80]}", run["key"][:LONGEST_KEY]
    last = run["seen_at"] if run["ended_at"] is None else run["ended_at"]
    if failed == _LONG_KEY:
        return SetAside(line, failed, None, last)
    if failed == _END_BEFORE_START:
        cause = (
            f"{job} ends {(run['started_at'] - last) / 1000:,.0f} s before it starts; "
            "the clocks of two hosts may differ, or one was set back"
        )
        return SetAside(line, cause, key, last, code=FindingCode.END_BEFORE_START, since=run["submitted_at"])
    if failed == _IMPOSSIBLE_TIME or last is None:
        own = span_of(run["submitted_at"], run["started_at"], last)
        return SetAside(line, f"{job} {failed}", key, since=run["submitted_at"], around=own)
    return SetAside(line, f"{job} {failed}", key, last, since=run["submitted_at"])
