"""What a resolver is told about its request, whether that came as GraphQL or as REST."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import strawberry

from ..model import limits
from ..model.errors import Code, Problem
from ..model.questions import Page, WarningCode
from ..reports.query.answers import Report, warning
from ..reports.query.context import QueryContext

_Answer = TypeVar("_Answer")


class Abandoned(BaseException):
    """Ends a whole response. An Exception would be caught for each field, and the rest still be worked through."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


@dataclass
class Context:
    query: QueryContext
    synthetic: bool = False
    # The fields of the report and of its rows that are wanted, in snake case. Costly ones are left out otherwise.
    fields: Sequence[str] = ()
    unlimited: bool = False
    # An answer that shows it must be cached for this one token.
    token_name: str | None = None
    # For GraphQL: the nodes that each place in the response has given, and the number of its values so far.
    nodes: dict[tuple[str, ...], Any] = field(default_factory=dict[tuple[str, ...], Any])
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
        answer.warnings = [*answer.warnings, *self.query.setting_faults()]
        if self.synthetic:
            answer.warnings.append(warning(WarningCode.SYNTHETIC, "This is the demo: its data is synthetic."))
        return answer

    def count_values(self, count: int) -> None:
        self._values += count
        if self._values > limits.RESPONSE_VALUES.value:
            raise Abandoned(too_many_values())


def too_many_values() -> Problem:
    return Problem(
        Code.LIMIT_EXCEEDED,
        f"The response could hold over {limits.RESPONSE_VALUES.value:,} values (responseValues). "
        "Ask for fewer rows, fields or nested lists, or for CSV.",
    )


# A resolver's first parameter. It is the root value of a GraphQL query, and REST passes it by hand.
Asked = strawberry.Parent[Context]
