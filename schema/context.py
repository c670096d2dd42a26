"""What a resolver is told about its request, whether that came as GraphQL or as REST."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import strawberry
from strawberry.types.nodes import FragmentSpread, SelectedField, Selection
from strawberry.utils.str_converters import to_snake_case

from ..model import limits
from ..model.errors import Code, Problem
from ..model.questions import Page, WarningCode
from ..reports.query.context import Answer, QueryContext, warning


@dataclass
class Context:
    query: QueryContext
    synthetic: bool = False
    # REST has no selection set, so it names the costly fields that it wants.
    fields: Sequence[str] | None = None
    unlimited: bool = False
    # For GraphQL: the most fields that a row can be asked for, and the values given so far.
    width: int = 0
    _values: int = 0

    def page(self, first: int | None, after: str | None) -> Page:
        return Page(first, after, self.unlimited)

    def finish(self, answer: Answer) -> Any:
        if not self.unlimited and "rows" in answer:  # a query may select rows twice, under two names
            answer["rows"] = list(answer["rows"])
            self._values += len(answer["rows"]) * self.width
            if self._values > (most := limits.RESPONSE_VALUES.value):
                message = f"The response would hold over {most:,} values. Ask for fewer rows or fields, or for CSV."
                raise Problem(Code.LIMIT_EXCEEDED, message)
        if "warnings" in answer:
            answer["warnings"] += self.query.setting_faults()
        if self.synthetic and "warnings" in answer:
            answer["warnings"].append(warning(WarningCode.SYNTHETIC, "This is the demo: its data is synthetic."))
        return answer


Info = strawberry.Info[Context, None]


def selected(info: Info) -> list[str]:
    """The fields asked for in a report and in its rows, in snake case."""
    if info.context.fields is not None:
        return list(info.context.fields)
    report = list(_fields((part for field in info.selected_fields for part in field.selections), set()))
    rows = _fields((part for field in report for part in field.selections), set())
    return list(dict.fromkeys(to_snake_case(field.name) for field in (*report, *rows)))


def _fields(selections: Iterable[Selection], spread: set[str]) -> Iterator[SelectedField]:
    for selection in selections:
        if selection.directives.get("skip", {}).get("if") or not selection.directives.get("include", {}).get(
            "if", True
        ):
            continue
        if isinstance(selection, SelectedField):
            yield selection
        elif not isinstance(selection, FragmentSpread):
            yield from _fields(selection.selections, spread)
        elif selection.name not in spread:
            spread.add(selection.name)
            yield from _fields(selection.selections, spread)
