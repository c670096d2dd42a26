"""An Arrow array with operators, so that a bulk reader can be written like its plain one.

Null is None: it passes through arithmetic and comparisons, and counts as false where a column decides something.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import pyarrow
import pyarrow.compute

# Their stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute

Operand: TypeAlias = "Column | int | str | None"

INTEGER, TEXT, TRUTH = pa.int64(), pa.string(), pa.bool_()

_TOO_LARGE = 1 << 62


def _raw(value: Operand) -> Any:
    if isinstance(value, Column):
        return value.array
    if value is None:
        return pa.NA
    return pa.scalar(
        value, pa.string() if isinstance(value, str) else pa.bool_() if type(value) is bool else pa.int64()
    )


def _operator(function: str) -> Callable[["Column", Operand], "Column"]:
    return lambda left, right: Column(pc.call_function(function, [left.array, _raw(right)]))


class Column:
    __slots__ = ("array",)

    def __init__(self, array: Any) -> None:
        self.array = array

    __add__, __sub__, __rshift__ = _operator("add"), _operator("subtract"), _operator("shift_right")
    # For numbers that are not negative.
    __floordiv__ = _operator("divide")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __and__, __or__ = _operator("and_kleene"), _operator("or_kleene")
    equals, differs = _operator("equal"), _operator("not_equal")
    at_least = _operator("max_element_wise")

    def otherwise(self, other: Operand) -> "Column":
        """Where it is null, the other value."""
        return Column(pc.coalesce(self.array, _raw(other))) if self.array.null_count else self

    def __mul__(self, factor: int) -> "Column":
        return Column(pc.multiply(self.array, _raw(factor)))

    def times(self, other: "Column") -> "Column":
        """A product beyond 64 bits does not wrap round, but stays too large to be plausible."""
        rough = pc.multiply(*(column.array.cast(pa.float64(), safe=False) for column in (self, other)))
        fits = pc.less(pc.abs(rough), pa.scalar(float(_TOO_LARGE), pa.float64()))
        return Column(pc.if_else(fits, pc.multiply(self.array, other.array), _raw(_TOO_LARGE)))

    def times_over(self, duration: "Column", bits: int) -> "Column":
        """`self * duration >> bits`, though the product may pass 64 bits. For up to 20 bits and 100 years in ms."""
        high = self >> bits
        return high.times(duration) + ((self - high * (1 << bits)).times(duration) >> bits)

    def __invert__(self) -> "Column":
        return Column(pc.invert(self.array))

    def __len__(self) -> int:
        return len(self.array)

    def __bool__(self) -> bool:
        raise TypeError("a column is neither true nor false")

    def __getitem__(self, places: "Column | slice") -> "Column":
        return Column(self.array[places] if isinstance(places, slice) else self.array.take(places.array))

    def only(self, wanted: "Column") -> "Column":
        return Column(self.array.filter(wanted.array))

    def where(self, condition: "Column", otherwise: Operand = None) -> "Column":
        return self if condition.count() == len(self) else choice(condition, self, otherwise)

    def positive(self) -> "Column":
        return self.where(self > 0)

    def known(self) -> "Column":
        return Column(self.array.is_valid())

    def among(self, values: "Column | Sequence[str]") -> "Column":
        return Column(
            pc.is_in(self.array, values.array if isinstance(values, Column) else pa.array(values, pa.string()))
        )

    def count(self) -> int:
        """Of true values."""
        return self.array.true_count

    def places(self) -> "Column":
        """Of true values."""
        return Column(pc.indices_nonzero(self.array).view(pa.int64()))

    def delayed(self) -> "Column":
        """For each place, whether the value before it is true."""
        return concatenated(repeated(False, TRUTH, 1), self)[:-1]

    def totals(self) -> "Column":
        """The sum of the values before each, and last that of all."""
        return concatenated(integers([0]), Column(pc.cumulative_sum(self.array.cast(pa.int64()))))

    def highest(self) -> "Column":
        """The largest value up to each."""
        return Column(pc.cumulative_max(self.array))

    def number(self) -> "Column":
        """Null unless it is 1 to 18 digits."""
        return self.where(Column(pc.ascii_is_decimal(self.array)) & (self.size() <= 18)).integer()

    def integer(self) -> "Column":
        return Column(self.array.cast(pa.int64()))

    def text(self) -> "Column":
        return Column(self.array.cast(pa.string()))

    def values(self) -> list[Any]:
        return self.array.to_pylist()

    def size(self) -> "Column":
        """In bytes."""
        return Column(pc.binary_length(self.array))

    def filled(self) -> "Column":
        """An empty text is unknown."""
        return self.where(self.size() > 0)

    def matches(self, pattern: str) -> "Column":
        """Whether RE2 matches all of it, byte by byte. That is fast only because nothing is captured."""
        return self.holds(rf"^(?:{pattern})$")

    def holds(self, pattern: str) -> "Column":
        return Column(pc.match_substring_regex(self.array.view(pa.binary()), pattern))

    def starts_with(self, text: str) -> "Column":
        return Column(pc.starts_with(self.array, text))

    def ends_with(self, text: str) -> "Column":
        return Column(pc.ends_with(self.array, text))

    def part(self, start: int, stop: int = 1 << 30) -> "Column":
        """By bytes, so the cuts must lie in ASCII."""
        return Column(pc.binary_slice(self.array.view(pa.binary()), start, stop).view(pa.string()))

    def replace(self, old: str, new: str) -> "Column":
        return Column(pc.replace_substring(self.array, old, new))

    def trimmed(self, characters: str) -> "Column":
        """Without these at its end."""
        return Column(pc.ascii_rtrim(self.array, characters))

    def split(self, separator: str, most: int | None = None) -> "Lists":
        return _lists(pc.split_pattern(self.array, separator, max_splits=most))

    def words(self, most: int | None = None) -> "Lists":
        return _lists(pc.ascii_split_whitespace(self.array, max_splits=most))

    def placed(self, rows: "Column", size: int) -> "Column":
        """Each value in its row, and null in the others."""
        return self[Column(pc.inverse_permutation(rows.array, max_index=size - 1))] if size else self

    def search(self, wanted: "Column") -> "Column":
        """Where each would go among these, which are sorted."""
        return Column(pc.search_sorted(self.array, wanted.array)).integer()

    def codes(self) -> "Column":
        """Numbers the distinct values from 0, as they first appear. Null is one of them."""
        return Column(self.array.dictionary_encode("encode").indices).integer()


class Lists:
    """A list for each row, laid end to end."""

    def __init__(self, edges: Column, items: Column) -> None:
        self.edges, self.items = edges, items

    def sizes(self) -> Column:
        return self.edges[1:] - self.edges[:-1]

    def __getitem__(self, place: Column | int) -> Column:
        """A negative number counts from the end. A list that is too short gives null."""
        starts, ends = self.edges[:-1], self.edges[1:]
        if isinstance(place, int) and place < 0:
            return self.items[(ends + place).where(ends + place >= starts)]
        return self.items[(starts + place).where(starts + place < ends)]

    def rows(self) -> Column:
        """The row of each item."""
        return Column(pc.list_parent_indices(self.column().array))

    def places(self) -> Column:
        """Of each item in its list."""
        return counting(len(self.items)) - self.edges[self.rows()]

    def only(self, wanted: Column) -> "Lists":
        return Lists(wanted.totals()[self.edges], self.items.only(wanted))

    def sums(self) -> Column:
        totals = self.items.totals()[self.edges]
        return totals[1:] - totals[:-1]

    def holding(self, items: Column) -> "Lists":
        return Lists(self.edges, items)

    def column(self) -> Column:
        """An empty list is null."""
        edges, is_empty = self.edges.array.cast(pa.int32()), self.sizes().equals(0)
        return Column(pa.ListArray.from_arrays(edges, self.items.array, mask=is_empty.array))


def _lists(array: Any) -> Lists:
    return Lists(Column(array.offsets).integer(), Column(array.values))


def integers(values: Sequence[int]) -> Column:
    return Column(pa.array(values, pa.int64()))


def repeated(value: int | str | None, kind: Any, size: int) -> Column:
    return Column(pa.repeat(pa.scalar(value, kind), size))


def counting(size: int) -> Column:
    return Column(pa.arange(0, size))


def concatenated(*columns: Column) -> Column:
    return Column(pa.concat_arrays([column.array for column in columns]))


def choice(condition: Column, value: Operand, otherwise: Operand) -> Column:
    return Column(pc.if_else(condition.otherwise(False).array, _raw(value), _raw(otherwise)))


def joined(*texts: Column | str) -> Column:
    return Column(pc.binary_join_element_wise(*map(_raw, texts), _raw("")))


def ranges(firsts: Column, counts: Column, step: int = 1) -> Lists:
    """For each row, so many numbers from its first."""
    edges = counts.otherwise(0).totals()
    lists = Lists(edges, counting(edges[-1:].values()[0]))
    return lists.holding((firsts - edges[:-1] * step)[lists.rows()] + lists.items * step)


def mapped(function: Callable[..., Sequence[Any]], types: Sequence[Any], *columns: Column) -> list[Column]:
    """Call a plain function once for each distinct row of arguments. It gives one value of each type."""
    codes = columns[0].codes()
    for column in columns[1:]:
        if column.array.null_count < len(column):
            codes = (codes * len(codes) + column.codes()).codes()
    firsts = Column(pc.index_in(pc.unique(codes.array), codes.array))
    answers = list(map(function, *(column[firsts].values() for column in columns)))
    return [Column(pa.array([answer[place] for answer in answers], kind))[codes] for place, kind in enumerate(types)]


def tried(
    function: Callable[..., Sequence[Any]], fault: type[Exception], types: Sequence[Any], *columns: Column
) -> list[Column]:
    """`mapped`, with a first column that tells where the function raised no fault and its numbers fit."""

    def attempt(*arguments: object) -> Sequence[Any]:
        try:
            answer = function(*arguments)
            if all(abs(value) < _TOO_LARGE for value in answer if type(value) is int):
                return True, *answer
        except fault:
            pass
        return False, *[None] * len(types)

    return mapped(attempt, [TRUTH, *types], *columns)
