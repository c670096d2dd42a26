"""The cores and hosts that a run was given."""

import polars as pl
from polars import col

from ...model.plausibility import LARGEST_COUNT
from ..input.frames import positive, with_values
from ..runs import with_allocation
from .products import IS_PRO
from .values import matching, number, number_in

# a/0, a/0-3,8 or a/0*13.
_HOST = r"[^/ +]+/(?:[0-9]{1,9}\*[0-9]{1,9}|[0-9,-]+)"
_CHUNKS = r"(?:\([^() ]+\)\+?)+"
# A larger count is set aside just the same, and sums of these cannot overflow.
_TOO_MANY = LARGEST_COUNT + 1

_CORES = pl.coalesce(
    col("chunk_cores").list.sum(),
    positive(number(col("total_execution_slots"))),
    positive(col("listed_cores")),
    positive(number(col("resources_used.ncpus"))),
)


def with_placement(fields: pl.DataFrame) -> pl.DataFrame:
    """Add `cores`, `nodes`, `hosts` and `slots_through`."""
    fields = fields.with_columns(vnodes=pl.when(IS_PRO).then("exec_vnode"))
    fields = fields.with_columns(chunk_cores=_chunk_cores(col("vnodes")))
    fields = fields.join(_listed_hosts(fields), "line", how="left", maintain_order="left").with_columns(cores=_CORES)
    share = col("shares").struct
    fields = with_allocation(fields, "shares", share.field("host"), share.field("slots"))

    is_on_one_host = (col("nodes") == 1) & (col("cores") > 0)
    # Shares that do not add up to the cores would put usage on the wrong hosts.
    adds_up = col("slots_through").list.last() == col("cores")
    return fields.with_columns(
        hosts=pl.when(is_on_one_host).then(pl.concat_list("first_host")).when(adds_up).then("hosts"),
        slots_through=pl.when(is_on_one_host).then(pl.concat_list("cores")).when(adds_up).then("slots_through"),
    )


def _chunk_cores(exec_vnode: pl.Expr) -> pl.Expr:
    """(a:ncpus=2)+(b[0]:ncpus=4+b[1]:ncpus=4) is 2 and 8. Null unless every count can be read."""
    has_counts = exec_vnode.str.contains(":ncpus=", literal=True)
    has_bad_count = exec_vnode.str.contains(r":ncpus=(?:[:+)]|[0-9]*[^0-9:+)]|[0-9]{19})")
    chunks = pl.when(has_counts & ~has_bad_count).then(matching(exec_vnode, _CHUNKS)).str.split(")+(")
    count = pl.element().str.strip_prefix(":ncpus=").cast(pl.Int64).clip(upper_bound=_TOO_MANY)
    return chunks.list.eval(pl.element().str.extract_all(":ncpus=[0-9]+").list.eval(count).list.sum())


def _listed_hosts(fields: pl.DataFrame) -> pl.DataFrame:
    """A row for each line whose exec_host can be read in full."""
    listed = matching(col("exec_host"), rf"{_HOST}(?:\+{_HOST})*").str.split("+")
    lists = fields.select("line", "chunk_cores", entry=listed).drop_nulls("entry")
    # exec_host has one entry for each chunk, but its count is wrong for a chunk that spans vnodes.
    is_matched = col("chunk_cores").list.len() == col("entry").list.len()
    in_chunk = (
        pl.when(is_matched).then("chunk_cores").otherwise(pl.lit(None, pl.Int64).repeat_by(col("entry").list.len()))
    )
    halves = col("entry").str.splitn("/", 2).struct.rename_fields(["host", "indices"]).struct.unnest()
    entries = lists.select("line", "entry", in_chunk=in_chunk).explode("entry", "in_chunk").with_columns(halves)
    entries = with_values(entries, _slot_count, ["indices"], count=pl.Int64())
    return (
        entries.with_columns(share=pl.struct("host", slots=pl.coalesce("in_chunk", "count")))
        .group_by("line")
        .agg(
            shares="share",
            first_host=col("host").first(),
            nodes=col("host").n_unique(),
            listed_cores=col("count").sum(),
            unread=col("count").null_count(),
        )
        .filter(col("unread") == 0)
    )


def _slot_count(indices: str) -> int | None:
    """0*13 is 13, and 0-3,8 is 5."""
    if "*" in indices:
        return int(indices.partition("*")[2])
    if indices.isdigit():
        return 1
    count = 0
    for item in indices.split(","):
        low, dash, high = item.partition("-")
        first, last = number_in(low), number_in(high if dash else low)
        if first is None or last is None or last < first:
            return None
        count += last - first + 1
    return min(count, _TOO_MANY)
