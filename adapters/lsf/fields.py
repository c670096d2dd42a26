"""Reads the fields of JOB_FINISH records into columns, by layout.py, and says why a record cannot be read."""

from functools import cache
from itertools import starmap

import polars as pl
from polars import col

from ..input.frames import first_that_holds, with_looked_up, with_values
from . import layout
from .index_ranges import COMBINED_ELEMENTS, elements_of
from .layout import Part

_USER_GROUP_KEY = "1075 "
_VOLCLAVA_POST_EXEC = 0x40000000
# How many parts of the tail a release writes, of those that a run is made from.
_PARTS_BY_RELEASE = {"5": 0, "6": 1, "7": 3, "8": 3, "9": 5, "9.13": 6}
_UP_TO_PLACEMENT, _UP_TO_RUN_TIME, _ALL_PARTS = 4, 5, 6

# What has not been read of each record. It is null once a part is missing or does not fit.
_REST = col("rest")
_IS_OPENLAVA = col("is_openlava").fill_null(True)
_PARTS_WRITTEN = col("parts_written")
_HAS_SHORT_TAIL = col("tail_parts") < _PARTS_WRITTEN
# lsb.stream leaves out the part about resizing, and what it writes after the placement is not read.
_IS_FROM_STREAM = col("lastResizeTime").is_null() & col("runLimit").is_not_null()
# The allocated slots, where they are not just the execution hosts again.
_DIFFERING = pl.when(col("allocSlots") != col("execHosts")).then("allocSlots")
_OTHER_SLOTS = pl.when(_DIFFERING.str.contains(f"^(?:{layout.HOST})+$")).then("allocSlots")


def fields_of(records: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each field, null where it is missing or empty, and `fault`: why no run can be made."""
    fields = records.select(
        "line", "damage", "text", padded=_padded(col("text")), is_ended=col("text").str.ends_with("\n")
    )
    fields = fields.with_columns(rest="padded")
    fields = _read(fields, layout.HEAD, layout.PLACES)
    fields = _read(fields, layout.USAGE, layout.FOOT)
    fields = with_values(
        _with_misfits(fields), _release, ["version"], is_openlava=pl.Boolean(), parts_written=pl.Int8()
    )
    fields = _read_tail(fields)
    fields = _read(_only_where(fields, col("idx") == COMBINED_ELEMENTS), layout.RANGES)
    fields = with_values(
        fields, elements_of, ["indexRangeCnt", "indexRanges"], indexes=pl.String(), elements=pl.Int128()
    )
    fields = fields.with_columns(col("askedHosts", "execHosts").str.extract_all(layout.QUOTED).name.suffix("List"))
    return fields.with_columns(
        fault=pl.coalesce("damage", "misfit", _FAULT),
        # Whether its release logs the requirement that was in force, and the record lacks it.
        lacks_placement=~_IS_OPENLAVA & (_PARTS_WRITTEN >= _UP_TO_PLACEMENT) & col("runLimit").is_null(),
        # The same for its run time or its allocated slots.
        lacks_amounts=~_IS_OPENLAVA & (_PARTS_WRITTEN >= _UP_TO_RUN_TIME) & _HAS_SHORT_TAIL & ~_IS_FROM_STREAM,
    )


def _release(version: str) -> tuple[bool, int]:
    """Whether it is OpenLava or volclava, and how many parts of the tail LSF's release of that number writes."""
    parts = _PARTS_BY_RELEASE.get(version, _PARTS_BY_RELEASE.get(version.partition(".")[0], _ALL_PARTS))
    return "." not in version or version == "1.0", parts


def _padded(text: pl.Expr) -> pl.Expr:
    """Put a blank after the last token, which lets it match, unless it may be the first digits of a longer number."""
    ends_well = text.str.contains(r'(?:[\n\r "]| 0)$')
    cut_short = pl.when(~ends_well).then(text).str.strip_chars_start(" ")
    return pl.coalesce(cut_short, text.str.strip_chars(" \r\n") + " ")


def _read(fields: pl.DataFrame, part: Part, *further: Part) -> pl.DataFrame:
    """Further parts are read in the same pass, as far as they fit. None of several may be optional or look ahead."""
    pattern = part.pattern + "".join(f"(?:{each.pattern}" for each in further) + ")?" * len(further)
    found = fields["rest"].str.extract_groups(f"^(?P<taken>{pattern})").struct.unnest()
    found = found.hstack([fields["rest"]]).select(_values((part, *further)))
    if part.before:
        fits = found["rest"].str.contains(f"^(?:{part.before})")
        found = found.select(pl.when(fits).then(pl.all()))
    if part.optional:
        found = found.with_columns(_REST.fill_null(fields["rest"]))
    return fields.drop("rest").hstack(found)


@cache
def _values(parts: tuple[Part, ...]) -> list[pl.Expr]:
    kept = {name: kind for part in parts for name, kind in part.fields.items() if not name.startswith("_")}
    taken = col("taken")
    if len(parts) > 1:
        # Their last value shows that all of them fitted.
        taken = pl.when(col(next(reversed(kept))).is_not_null()).then(taken)
    # A slice copies nothing.
    return [*starmap(_value, kept.items()), _REST.str.slice(taken.str.len_chars())]


def _value(name: str, kind: layout.Kind) -> pl.Expr:
    if kind is layout.INTEGER:
        return col(name).cast(pl.Int64)
    return _unquoted(col(name)) if kind is layout.TEXT else col(name)


def _unquoted(string: pl.Expr) -> pl.Expr:
    inside = string.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return pl.when(string != '""').then(inside)


def _only_where(fields: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    """Stop reading the other records."""
    return fields.with_columns(pl.when(condition).then(_REST))


def _with_misfits(fields: pl.DataFrame) -> pl.DataFrame:
    unfit = fields.with_columns(unfit=pl.when(_REST.is_null() & col("damage").is_null()).then("padded"))
    return with_values(unfit, layout.misfit, ["unfit"], misfit=pl.String()).drop("padded", "unfit")


def _read_tail(fields: pl.DataFrame) -> pl.DataFrame:
    """Part after part, up to the first that is missing or does not fit."""
    fields = _only_where(fields, ~_IS_OPENLAVA)
    for part in (layout.TERMINATION, layout.APPLICATION):
        fields = _read(fields, part).with_columns(has_application=_REST.is_not_null())
    for part in (layout.SUBMISSION, layout.RESIZE, layout.EXTENSIONS):
        fields = _read(fields, part)

    fields = with_looked_up(fields, _extensions(fields["submitExt"]), ["submitExt"])
    fields = _only_where(fields, col("pair_count") == col("numSubmitExt"))
    fields = fields.with_columns(pl.when(_REST.is_not_null()).then("userGroup"), has_extensions=_REST.is_not_null())

    fields = _read(fields, layout.HOST_RUSAGE)
    tokens = col("hostRusage").str.count_matches(r"\S+")
    fields = _only_where(fields, tokens == col("numHostRusage") * layout.HOST_RUSAGE_TOKENS)

    fields = _read(fields, layout.PLACEMENT, layout.RUN_TIME, layout.ALLOCATION)
    fields = fields.with_columns(allocSlotsList=_OTHER_SLOTS.str.extract_all(layout.QUOTED))
    is_counted = col("allocSlotsList").list.len() == col("numAllocSlots")
    has_allocation = is_counted | (col("allocSlots") == col("execHosts")) & (col("numAllocSlots") == col("numExHosts"))
    parts_read = (
        *("has_application", "has_extensions", has_allocation | (col("numAllocSlots") == 0)),
        col("exitInfo", "runLimit", "runTime").is_not_null(),
    )
    return fields.with_columns(pl.when(is_counted).then("allocSlotsList"), tail_parts=pl.sum_horizontal(parts_read))


def _extensions(written: pl.Series) -> pl.DataFrame:
    """The `pair_count` and the `userGroup` of each distinct submitExt. Many jobs have the same."""
    distinct = written.unique().to_frame().with_columns(pairs=col("submitExt").str.extract_all(layout.PAIR))
    groups = col("pairs").list.filter(pl.element().str.starts_with(_USER_GROUP_KEY))
    group = groups.list.last().str.strip_prefix(_USER_GROUP_KEY).str.strip_chars_start(" ")
    found = distinct.select("submitExt", pair_count=col("pairs").list.len(), userGroup=group)
    return found.with_columns(userGroup=_unquoted(col("userGroup")))


def _miscounted(what: str, announced: str, listed: str) -> tuple[pl.Expr, pl.Expr]:
    differs = col(listed).list.len() != col(announced)
    # Nulls are quick to format.
    said, held = (pl.when(differs).then(count) for count in (col(announced), col(listed).list.len()))
    noun = pl.when(said == 1).then(pl.lit("host")).when(differs).then(pl.lit("hosts"))
    return pl.format(f"the {what} announces {{}} {{}} and holds {{}}", said, noun, held), differs


_HAS_POST_EXEC = _IS_OPENLAVA & ((col("options") & _VOLCLAVA_POST_EXEC) != 0)
_IS_COUNTED_ARRAY = col("elements").is_not_null() & (col("startTime") == 0)
_FAULT = first_that_holds(
    ("there is one string too many before the host lists", col("extraText").is_not_null() & ~_HAS_POST_EXEC),
    # The rest may say that the job was requeued or forwarded, and will be there when the file is next read.
    (
        "the record is cut short, and has no line end",
        ~col("is_ended") & ~_IS_OPENLAVA & _HAS_SHORT_TAIL,
    ),
    ("the record stands for several array elements, and they cannot be counted", (col("idx") < 0) & ~_IS_COUNTED_ARRAY),
    _miscounted("list of requested hosts", "numAskedHosts", "askedHostsList"),
    _miscounted("host list", "numExHosts", "execHostsList"),
    (
        "an entry of the host list is neither a name nor slots*name",
        (col("startTime") != 0) & ~col("execHosts").str.contains(f"^(?:{layout.HOST})*$"),
    ),
)
