"""What a GraphQL query selects of one field."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import strawberry
from strawberry.types.nodes import FragmentSpread, SelectedField
from strawberry.types.nodes import Selection as Part
from strawberry.utils.str_converters import to_snake_case

from ..model.dimensions import Dimension
from ..model.questions import WarningCode
from ..reports.query.answers import Report, warning

_DIMENSIONS = {dimension.lower(): dimension for dimension in Dimension} | {"rtm_result": Dimension.RESULT}


class Selection:
    def __init__(self, info: strawberry.Info, arguments: Mapping[str, Any]) -> None:
        own = _below(info.selected_fields)
        # Those of the field, and of the fields below those: of a report, and of its rows.
        in_parts = _below(own)
        compared = _below(field for field in in_parts if field.name == "previous")
        self.names = list(dict.fromkeys(to_snake_case(field.name) for field in (*own, *in_parts, *compared)))
        # How many values one row, or one node, gives.
        self.width = _count(own)
        self._ungrouped: list[str] = []
        if any(argument.python_name == "group_by" for argument in info._field.arguments):  # pyright: ignore[reportPrivateUsage]
            grouped = arguments.get("group_by") or ()
            in_rows = dict.fromkeys(field.name for field in _below(field for field in own if field.name == "rows"))
            named = {name: _DIMENSIONS.get(to_snake_case(name)) for name in in_rows}
            self._ungrouped = [name for name, dimension in named.items() if dimension and dimension not in grouped]

    def add_warnings(self, answer: object) -> None:
        if self._ungrouped and isinstance(answer, Report):
            message = (
                f"The rows are not grouped by {' or '.join(self._ungrouped)}, so that is null in all of them. "
                "It does not mean unattributed. Add it to groupBy."
            )
            answer.warnings.append(warning(WarningCode.NOT_GROUPED, message))


def _below(fields: Iterable[Part]) -> list[SelectedField]:
    return list(_fields((part for field in fields for part in field.selections), set()))


def _count(fields: list[SelectedField]) -> int:
    return len(fields) + sum(_count(_below([field])) for field in fields if field.selections)


def _fields(selections: Iterable[Part], spread: set[str]) -> Iterator[SelectedField]:
    for selection in selections:
        is_skipped = selection.directives.get("skip", {}).get("if")
        is_included = selection.directives.get("include", {}).get("if", True)
        if is_skipped or not is_included:
            continue
        if isinstance(selection, SelectedField):
            yield selection
        elif not isinstance(selection, FragmentSpread):
            yield from _fields(selection.selections, spread)
        elif selection.name not in spread:
            spread.add(selection.name)
            yield from _fields(selection.selections, spread)
