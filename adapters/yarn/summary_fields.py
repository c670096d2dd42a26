"""Cuts summary lines into fields: `key=value` pairs joined by commas, in which a backslash escapes the next sign."""

import re

import polars as pl
from polars import col

from ...model.limits import RECORD_BYTES
from ..input.frames import first_that_holds, with_values
from .application import GPU

LOGGER, _FIRST_KEY = "ApplicationSummary", "appId="
# The layout is the site's choice. Ambari's has the file and line after the logger's name.
START = rf"^[^=\n]{{0,300}}?{LOGGER}[^\w=,\n][^=,\n]{{0,79}}?{_FIRST_KEY}"

_SAME_NAMES = (
    *("name", "user", "queue", "state", "finalStatus", "launchTime"),
    *("memorySeconds", "vcoreSeconds", "applicationType", "applicationTags", "resourceSeconds"),
)
_REST_NAMES = {"appId": "id", "startTime": "startedTime", "finishTime": "finishedTime"} | {
    name: name for name in _SAME_NAMES
}
# Nothing that is read comes after this, so a line that reaches it may be cut anywhere.
_BEYOND = "diagnostics"
# No release ends its lines with one of these.
_NEVER_LAST = ("memorySeconds", "vcoreSeconds", "resourceSeconds")

_KEY = re.compile(r"(\w+)=")
_GPU_SECONDS = rf"(?:^|, )([^\s\x1c-\x1f]+) {re.escape(GPU)}-seconds"
# Stands for an escaped comma while a line is split, since no line can hold one.
_COMMA = "\n"

_CUT = "is on a line that is cut off or has no line end; import the log again once it is whole"
_NO_PAIR = "has text that is not key=value"
_TOO_LARGE = f"is on a line over the limit of {RECORD_BYTES.value:,} bytes"

_TEXT, _PAIRS = col("text"), col("pairs")


def fields_of(lines: pl.DataFrame) -> pl.DataFrame:
    """A row for each application, with columns of application.COLUMNS."""
    summaries = _with_pairs(_summaries(lines))
    summaries = with_values(
        summaries,
        _layout,
        ["keys"],
        sound_pairs=pl.Int64(),
        repeated=pl.String(),
        is_beyond=pl.Boolean(),
        may_end=pl.Boolean(),
        **dict.fromkeys(_REST_NAMES, pl.Int64()),
    )
    fields = summaries.with_columns(damage=_DAMAGE).select("line", "damage", is_cut=_IS_CUT, **_VALUES)
    # As a name, N/A is what REST gives too.
    fields = fields.with_columns(pl.when(col(name) != "N/A").then(name) for name in _VALUES if name != "name")
    escaped = fields.select(col(*_VALUES).str.contains(rf"[\\{_COMMA}]").any())
    fields = fields.with_columns(_unescaped(col(name)) for name in _VALUES if escaped[name].item())
    return fields.with_columns(col("resourceSeconds").str.extract(_GPU_SECONDS).alias(GPU)).drop("resourceSeconds")


def _summaries(lines: pl.DataFrame) -> pl.DataFrame:
    """A row for each, whose `text` starts after the first key."""
    lines = lines.filter(_TEXT.str.contains(START)).with_columns(
        is_too_large=_TEXT.str.len_bytes() > RECORD_BYTES.value
    )
    # An equals sign in a value is escaped. So a second id is a line written after one that a crash cut off.
    summaries = lines.filter(~col("is_too_large")).with_columns(_TEXT.str.split(_FIRST_KEY).list.slice(1))
    too_large = lines.filter("is_too_large").with_columns(
        _TEXT.str.head(RECORD_BYTES.value + 1).str.splitn(_FIRST_KEY, 2).struct[1].alias("text")
    )
    if too_large.is_empty():
        return summaries.explode("text")
    return pl.concat([summaries.explode("text"), too_large]).sort("line", maintain_order=True)


def _with_pairs(summaries: pl.DataFrame) -> pl.DataFrame:
    """Add the list of `pairs`, and `keys`: the text without its values, which most lines share."""
    text = _FIRST_KEY + _TEXT.str.strip_chars_end("\r\n")
    # An escaped backslash is matched too, so that a comma after it still ends the value.
    masked = text.str.replace_many({r"\,": _COMMA, r"\\": r"\\"})
    key = pl.element().str.head(pl.element().str.find("=", literal=True) + 1)
    pairs = summaries.select(
        "line", "is_too_large", has_line_end=_TEXT.str.ends_with("\n"), pairs=masked.str.split(",")
    )
    return pairs.with_columns(keys=_PAIRS.list.eval(key.fill_null("")).list.join(","))


def _layout(keys: str) -> tuple[int | str | bool | None, ...]:
    """How many pairs can be read, and the key that comes twice. Whether the line may end there. Each field's place."""
    places: dict[str, int] = {}
    repeated = None
    for place, text in enumerate(keys.split(",")):
        key = _KEY.match(text)
        if key is None or _BEYOND in places:
            break
        if key[1] in places:
            repeated = key[1][:60]
            break
        places[key[1]] = place
    may_end = "finalStatus" in places and next(reversed(places)) not in _NEVER_LAST
    return len(places), repeated, _BEYOND in places, may_end, *map(places.get, _REST_NAMES)


def _value(key: str) -> pl.Expr:
    # The value before any damage may be only its own start.
    trusted_pairs = col("sound_pairs") - col("damage").is_not_null()
    place = pl.when(col(key) < trusted_pairs).then(key)
    return _PAIRS.list.get(place).str.slice(len(f"{key}="))


def _unescaped(value: pl.Expr) -> pl.Expr:
    with_breaks = value.str.replace_many({_COMMA: ",", r"\n": "\n", r"\r": "\r", r"\\": r"\\"})
    return with_breaks.str.replace_all(r"\\(.)", "$1")


_VALUES = {name: _value(key) for key, name in _REST_NAMES.items()}
# What follows the last sound pair and its comma.
_UNREAD = pl.when(~col("is_beyond")).then(_PAIRS.list.slice("sound_pairs").list.join(","))
_IS_CUT = ~col("has_line_end") & ~col("is_too_large") & (col("line") != col("line").shift(-1)).fill_null(True)
_DAMAGE = first_that_holds(
    (_TOO_LARGE, col("is_too_large")),
    (pl.format("has two values for {}", "repeated"), col("repeated").is_not_null()),
    (_NO_PAIR, _UNREAD.str.contains(f"[,{_COMMA}]")),
    (_CUT, _UNREAD != ""),
    (_CUT, ~col("is_beyond") & ~(col("has_line_end") & col("may_end"))),
)
