"""Dimensions as the columns of a question."""

from ...model.dimensions import Dimension, ValueSource, dimensions_from
from ...model.errors import Code, Problem

OF_PEOPLE = set(dimensions_from(ValueSource.PEOPLE))


def column_of(dimension: Dimension) -> str:
    return dimension.traits.column


def checked_grouping(group_by: tuple[Dimension, ...]) -> tuple[Dimension, ...]:
    if len(set(group_by)) < len(group_by):
        raise Problem(Code.INVALID_ARGUMENT, "groupBy names a dimension twice. Name each one once.")
    return group_by
