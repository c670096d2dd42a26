"""Reads the `key=value` words of messages into columns, and says why a message gives no run."""

import re

import polars as pl
from polars import col

from ...model.errors import quoted
from ..input.frames import first_that_holds, with_values
from .values import number

_TIMES = ("start", "end", "ctime", "qtime")
_REQUESTS = ("walltime", "qos", "ncpus", "procs", "nodes", "neednodes", "nodect", "mem", "pmem")
_GPU_REQUESTS = ("ngpus", "gpus", "gpu", "gres", "select", "gpu_type", "gpu_model")
# All that runs are made from.
_KEYS = (
    *_TIMES,
    *("user", "group", "account", "project", "jobname", "queue", "owner", "run_count", "Exit_status"),
    *("exec_host", "exec_vnode", "total_execution_slots"),
    *(f"Resource_List.{name}" for name in (*_REQUESTS, *_GPU_REQUESTS)),
    *(f"resources_used.{name}" for name in ("walltime", "cput", "mem", "ncpus")),
)

# With the blank after it. PBS Pro quotes a value that holds a blank. Torque does not, so a word without "=" belongs
# to the value before it. A word that starts with "=" has the empty key, and is matched so that no part of it is.
_PAIR = r"""[^ =]+=(?:"[^"]*" |'[^']*' |[^ ]* (?: *[^ =]+ )*)|=[^ ]*"""
# Most messages have no blank inside a value.
_ONE_WORD_PAIRS = r"""^(?:[^ =]+=(?:"[^" ]*"|[^ "'][^ ]*)?(?: |$))+$"""
_NEVER_TWICE = {"user", "start", "end"}
# These may repeat with the same value. Any other key may repeat freely, as `tasks` does in a -L request.
_ONE_VALUE = re.compile(
    r"group|account|project|queue|[cq]time|exec_\w+|total_\w+|Exit_status|(Resource_List|resources_used)\..*"
)


def end_fields(entries: pl.DataFrame) -> pl.DataFrame:
    """For E and R entries. Add a column for each key, null where it is missing, and `fault`: why it is set aside."""
    fields = _with_times(_with_keys(entries))
    is_empty_rerun = (col("type") == "R") & _is_never("start")
    has_run = col("exec_host").is_not_null() | col("resources_used.walltime").is_not_null()
    fault = first_that_holds(
        (col("bad_time"), col("start").is_null() | col("end").is_null()),
        ("the record has no end time", _is_never("end")),
        ("the job ran, but the record has no start time", has_run & ~col("has_start")),
    ).fill_null(col("bad_time"))
    return fields.with_columns(
        fault=pl.coalesce("ambiguity", pl.when(~is_empty_rerun).then(fault)),
        is_ambiguous=col("ambiguity").is_not_null(),
        is_empty_rerun=is_empty_rerun,
    )


def start_fields(entries: pl.DataFrame) -> pl.DataFrame:
    """The same for S entries. Their end is not read, and their qtime only in place of a ctime."""
    has_no_ctime = number(col("ctime").fill_null("0")) == 0
    fields = _with_keys(entries).with_columns(end=pl.lit(None, pl.String), qtime=pl.when(has_no_ctime).then("qtime"))
    return _needing_start(fields)


def phase_fields(entries: pl.DataFrame) -> pl.DataFrame:
    """The same for u and e entries, which close a phase of a job that gives back nodes."""
    return _needing_start(_with_keys(entries))


def _needing_start(fields: pl.DataFrame) -> pl.DataFrame:
    no_start = pl.when(_is_never("start")).then(pl.lit("the record has no start time"))
    return _with_times(fields).with_columns(fault=pl.coalesce("ambiguity", "bad_time", no_start))


def _is_never(time: str) -> pl.Expr:
    return col(time).eq_missing(0)


def _with_keys(entries: pl.DataFrame) -> pl.DataFrame:
    """The keys come in no fixed order, but a log has few orders. Each is looked through once."""
    pair = pl.element()
    keys = col("pairs").list.eval(pair.str.head(pair.str.find("=", literal=True)))
    fields = entries.with_columns(is_one_word_each=col("message").str.contains(_ONE_WORD_PAIRS))
    fields = fields.with_columns(pairs=_pairs(col("message"), col("is_one_word_each")))
    fields = fields.with_columns(order=keys.list.join(" "))
    # For now, each key's column holds its place among the pairs.
    fields = with_values(fields, _places, ["order"], has_repeats=pl.Boolean(), **dict.fromkeys(_KEYS, pl.Int32()))
    fields = fields.with_columns(
        *(_value(key).alias(key) for key in _KEYS),
        suspect=pl.when("has_repeats").then("pairs").list.join("\n"),
    )
    return with_values(fields.drop("pairs"), _ambiguity, ["suspect"], ambiguity=pl.String())


def _pairs(message: pl.Expr, is_one_word_each: pl.Expr) -> pl.Expr:
    """Splitting at blanks is six times as quick as searching for _PAIR, where both find the same."""
    split = pl.when(is_one_word_each).then(message).str.strip_suffix(" ").str.split(" ")
    searched = (pl.when(~is_one_word_each).then(message) + " ").str.extract_all(_PAIR)
    return pl.coalesce(split, searched)


def _places(order: str) -> tuple[bool | int | None, ...]:
    """Whether a key repeats, and then the last place of each of _KEYS."""
    keys = order.split(" ")
    places = {key: place for place, key in enumerate(keys)}
    return len(places) < len(keys), *map(places.get, _KEYS)


def _value(key: str) -> pl.Expr:
    pair = col("pairs").list.get(col(key), null_on_oob=True)
    return pair.str.strip_prefix(f"{key}=").str.strip_suffix(" ")


def _ambiguity(pair_lines: str) -> str | None:
    pairs = [pair.split("=", 1) for pair in pair_lines.split("\n")]
    last_values = dict(pairs)
    seen: set[str] = set()
    for key, value in pairs:
        if (key in seen and key in _NEVER_TWICE) or (value != last_values[key] and _ONE_VALUE.fullmatch(key)):
            return f"{quoted(key)} appears twice; the job's name or account may imitate it"
        seen.add(key)
    return None


def _with_times(fields: pl.DataFrame) -> pl.DataFrame:
    """Turn the times into seconds: 0 for never, and null for no time. `bad_time` tells of the first such."""
    seconds = {key: number(col(key).fill_null("0")) for key in _TIMES}
    fields = fields.with_columns(col(_TIMES).name.suffix("_text"), **seconds, has_start=col("start").is_not_null())
    fields = fields.with_columns(
        bad_key=first_that_holds(*((key, col(key).is_null()) for key in _TIMES)),
        bad_value=first_that_holds(*((col(f"{key}_text"), col(key).is_null()) for key in _TIMES)),
    )
    return with_values(fields, _not_a_time, ["bad_key", "bad_value"], bad_time=pl.String())


def _not_a_time(key: str, value: str) -> str:
    return f"{key} is {quoted(value)}, which is not a time"
