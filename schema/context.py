"""What a resolver is told about its request, whether that came as GraphQL or as REST."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import strawberry
from strawberry.extensions import FieldExtension
from strawberry.types.nodes import FragmentSpread, SelectedField, Selection
from strawberry.utils.str_converters import to_snake_case

from ..model import limits
from ..model.errors import Code, Problem
from ..model.questions import Page, WarningCode
from ..reports.query.answers import Report, warning
from ..reports.query.context import QueryContext

_Answer = TypeVar("_Answer")


@dataclass
class Context:
    query: QueryContext
    synthetic: bool = False
    # The fields of the report and of its rows that are wanted, in snake case. Costly ones are left out otherwise.
    fields: Sequence[str] = ()
    unlimited: bool = False
    # For GraphQL: the most fields that a row can be asked for, and the values given so far.
    width: int = 0
    _values: int = 0

    def page(self, first: int | None, after: str | None) -> Page:
        return Page(first, after, self.unlimited)

    def finish(self, answer: _Answer) -> _Answer:
        """What every resolver's answer goes through."""
        if not isinstance(answer, Report):
            return answer
        if not self.unlimited:
            # A query may select rows twice, under two names.
            answer.rows = list(self.query.deadline.watching(answer.rows))
            self._count_values(len(answer.rows) * self.width)
        answer.warnings += self.query.setting_faults()
        if self.synthetic:
            answer.warnings.append(warning(WarningCode.SYNTHETIC, "This is the demo: its data is synthetic."))
        return answer

    def _count_values(self, count: int) -> None:
        self._values += count
        most = limits.RESPONSE_VALUES.value
        if self._values > most:
            message = f"The response would hold over {most:,} values. Ask for fewer rows or fields, or for CSV."
            raise Problem(Code.LIMIT_EXCEEDED, message)


# A resolver's first parameter. It is the root value of a GraphQL query, and REST passes it by hand.
Asked = strawberry.Parent[Context]


class ReportField(FieldExtension):
    """Tells a resolver which fields a GraphQL query selects, and finishes its answer."""

    def resolve(self, next_: Callable[..., Any], source: Context, info: strawberry.Info, **arguments: Any) -> Any:
        report = list(_fields((part for field in info.selected_fields for part in field.selections), set()))
        rows = _fields((part for field in report for part in field.selections), set())
        source.fields = list(dict.fromkeys(to_snake_case(field.name) for field in (*report, *rows)))
        return source.finish(next_(source, info, **arguments))


def _fields(selections: Iterable[Selection], spread: set[str]) -> Iterator[SelectedField]:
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
