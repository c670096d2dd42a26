"""What readers share of Polars: text as frames, a few expressions, and threads that give way to questions."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import polars as pl

from ...model import polars_threads
from ...model.background import ahead, workers
from ...model.records import Skipped
from .lines import Block

_Block = TypeVar("_Block")
_Result = TypeVar("_Result")
# With two, one works while the other waits for the GIL.
_FEWEST_WORKERS = 2
# A block takes some 100 MB while it is worked on. More threads would also mostly wait for the GIL.
_MOST_WORKERS = 8

# For numbers from a file, and their products, until the checks have bounded them.
WIDE = pl.Int128()


def line_frame(block: Block) -> pl.DataFrame:
    """A row for each line: its number as `line`, and its `text` with its line end."""
    parts = pl.Series([*block.parts, block.unended], dtype=pl.String)
    texts = parts.str.split("\n", inclusive=True).explode(empty_as_null=False)
    numbers = pl.int_range(block.first_line, block.first_line + len(texts), eager=True)
    return pl.DataFrame({"line": numbers, "text": texts})


def first_that_holds(*cases: tuple[str | pl.Expr, pl.Expr]) -> pl.Expr:
    """The text of the first (text, condition) whose condition holds. Null if none does."""
    return pl.coalesce(
        pl.when(condition).then(pl.lit(text) if isinstance(text, str) else text) for text, condition in cases
    )


def positive(number: pl.Expr) -> pl.Expr:
    """Null unless it is above 0."""
    return pl.when(number > 0).then(number)


def with_values(
    frame: pl.DataFrame, function: Callable[..., Any], arguments: list[str], **results: pl.DataType
) -> pl.DataFrame:
    """Add the columns that a Python function gives, for what is rare or much repeated.

    It is called once for each distinct row of arguments, but not where all are null. The results are null there.
    For several results it gives a tuple.
    """
    if all(frame[name].null_count() == len(frame) for name in arguments):
        return frame.hstack([pl.Series(name, dtype=kind).clear(len(frame)) for name, kind in results.items()])
    distinct = frame.select(arguments).filter(pl.any_horizontal(pl.all().is_not_null())).unique()
    answers = [function(*row) for row in distinct.rows()]
    values = pl.DataFrame(answers if len(results) > 1 else [(answer,) for answer in answers], results, orient="row")
    return with_looked_up(frame, distinct.hstack(values), arguments)


def with_looked_up(frame: pl.DataFrame, table: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Add the other columns of a table that has at most one row for each key. They are null where it has none."""
    found = frame.select(keys).join(table, keys, how="left", nulls_equal=True, maintain_order="left")
    return frame.hstack(found.drop(keys))


def skipped(kinds: pl.Series) -> list[Skipped]:
    """From the kind of each record, in the order in which the kinds first come."""
    counts = kinds.to_frame("kind").group_by("kind", maintain_order=True).len()
    return [Skipped(kind, count) for kind, count in counts.rows()]


def map_ahead(work: Callable[[_Block], _Result], blocks: Iterable[_Block]) -> Iterator[_Result]:
    """Like `map`, while the next few are worked on. Polars lets go of the GIL, so its work runs side by side."""
    return ahead(_WORKERS, _WORKER_COUNT, work, blocks)


_WORKER_COUNT = min(max(polars_threads.start(), _FEWEST_WORKERS), _MOST_WORKERS)
# They last, since Polars compiles a pattern anew in each thread that uses it.
_WORKERS = workers(_WORKER_COUNT)
