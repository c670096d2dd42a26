"""Maps the fields of applications to runs, whether the summary log or a reply gave them."""

from functools import partial

import polars as pl
from polars import col

from ...model.enums import Result
from ...model.queues import full_name
from ...model.records import Runs, SetAside
from ...model.schedulers import Origin
from ..format import Hints
from ..input.frames import first_that_holds, with_values
from ..runs import checked_runs
from .application import COLUMNS, GPU, LIVE_STATES, WAITING_STATES
from .faults import number, set_aside, with_faults


def _text(field: str) -> pl.Expr:
    return pl.when(col(field) != "").then(col(field).str.replace_all("\0", "\ufffd", literal=True))


def _usage_ms(field: str) -> pl.Expr:
    """-1 is unknown."""
    return pl.when(number(field) != -1).then(number(field) * 1000)


_STATE = col("state")
_IS_LIVE = _STATE.is_in(LIVE_STATES)
_IS_WAITING = _STATE.is_in(WAITING_STATES)
_HAS_USAGE = pl.any_horizontal(_usage_ms(field).fill_null(0) != 0 for field in ("vcoreSeconds", "memorySeconds", GPU))

# Despite its name, startedTime is the submission, and elapsedTime includes the wait.
_SUBMITTED_AT = number("startedTime")
_LAUNCHED_AT = pl.when(number("launchTime") != 0).then(number("launchTime"))
_RAN_WITHOUT_LAUNCH_TIME = (
    # Old releases have no such field.
    pl.when(number("launchTime").is_null())
    .then(~_IS_WAITING | _HAS_USAGE)
    # Unmanaged and recovered applications reach these with a launchTime of 0.
    .otherwise(_STATE.is_in(("RUNNING", "FINISHED")))
)
_STARTED_AT = pl.coalesce(_LAUNCHED_AT, pl.when(_RAN_WITHOUT_LAUNCH_TIME).then(_SUBMITTED_AT))

_RESULT = first_that_holds(
    (Result.WAITING.value, _IS_WAITING & _STARTED_AT.is_null()),
    # One that has started is charged for its master's container, while the state still says ACCEPTED.
    (Result.RUNNING.value, _IS_LIVE),
    (Result.FAILED.value, _STATE == "FAILED"),
    (Result.CANCELLED.value, _STATE == "KILLED"),
    # What the application said of itself counts only once it is FINISHED.
    (Result.COMPLETED.value, col("finalStatus") == "SUCCEEDED"),
    (Result.FAILED.value, col("finalStatus") == "FAILED"),
    (Result.CANCELLED.value, col("finalStatus") == "KILLED"),
).fill_null(Result.UNKNOWN.value)

_RUN = {
    "origin": pl.lit(Origin.YARN_APPS.value),
    "key": col("id"),
    "attempt": pl.lit(0),
    "job_id": col("id"),
    "result": _RESULT,
    "native_state": pl.concat_str(_STATE, _text("finalStatus"), separator="/", ignore_nulls=True),
    "submitted_at": _SUBMITTED_AT,
    "started_at": _STARTED_AT,
    "ended_at": pl.when(~_IS_LIVE).then(number("finishedTime")),
    "seen_at": pl.when(_IS_LIVE).then(_SUBMITTED_AT + number("elapsedTime")),
    "wait_ms": _LAUNCHED_AT - _SUBMITTED_AT,
    "name": _text("name"),
    "user_name": _text("user"),
    "account": col("account"),
    "queue": col("full_queue"),
    "application": _text("applicationType"),
    "core_ms": _usage_ms("vcoreSeconds"),
    "node_ms": pl.lit(None),
    "gpu_ms": _usage_ms(GPU),
    "memory_mib_ms": _usage_ms("memorySeconds"),
    "live": col("live"),
    "restarted_at": col("restarted_at"),
}


def runs_of(fields: pl.DataFrame, hints: Hints, *, in_order: bool = True) -> list[Runs | SetAside]:
    """From `line` and any others of application.COLUMNS. What is set aside comes last, in the order of its rows."""
    if fields.is_empty():
        return []
    absent = {name: pl.lit(None, COLUMNS[name]) for name in COLUMNS.keys() - fields.columns}
    # A whole reply may be one line. So rows go by their place, until what is set aside has been put in order.
    placed = fields.with_columns(**absent, line=pl.int_range(pl.len()))
    judged = with_faults(placed, reads_tags=bool(hints.settings.account_tag))

    is_sound = col("fault").is_null()
    sound = _with_site_names(judged.filter(is_sound), hints)
    mapped = sound.lazy().select("line", **_RUN).collect(engine="in-memory")
    unreadable = (set_aside(row, hints.at) for row in judged.filter(~is_sound).iter_rows(named=True))
    records = checked_runs(mapped, unreadable, in_order=in_order)
    lines = fields["line"]
    return [each._replace(line=lines[each.line or 0]) if isinstance(each, SetAside) else each for each in records]


def _with_site_names(fields: pl.DataFrame, hints: Hints) -> pl.DataFrame:
    """Add `account` and `full_queue`, which depend on the cluster's settings and on its queues."""
    fields = fields.with_columns(tags=_text("applicationTags"), queue=_text("queue"))
    if start := hints.settings.account_tag:
        fields = with_values(fields, partial(_account, start), ["tags"], account=pl.String())
    else:
        fields = fields.with_columns(account=None)
    return with_values(fields, partial(full_name, hints.queues), ["queue"], full_queue=pl.String())


def _account(start: str, joined_tags: str) -> str | None:
    # YARN lists tags in no fixed order, and as a rule in lower case.
    tags = sorted(tag.strip() for tag in joined_tags.split(","))
    size = len(start)
    return next((tag[size:] for tag in tags if tag[size:] and tag[:size].lower() == start.lower()), None)
