"""Refuses a GraphQL document that is too large, before anything costly is done with it.

Strawberry's own limiters, like its validation, write fragments out, which a short document can make take for ever.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLSyntaxError,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    VariableNode,
    parse,
    value_from_ast_untyped,
)

from ..model import limits
from ..model.errors import Code, Problem
from .context import too_many_values

# The fields that lead to other nodes or their reports, and of those the lists.
_LISTS = {"members", "accounts", "users", "units", "children", "clusters", "budgets", "queues", "jobs"}
_LINKS = {*_LISTS, "usage", "saturation", "unit", "parent", "ranOn", "ranBy", "chargedTo"}
# For a list whose length the query does not give. The true lengths are counted as each level is worked out.
_USUAL_LENGTH = 10


class _Size(NamedTuple):
    depth: int = 0
    fields: int = 0
    aliases: int = 0
    # The values that it may give, and those of them under its fields that hold a link.
    values: int = 0
    nested_values: int = 0
    links: int = 0


def check_size(query: str, variables: Mapping[str, Any]) -> None:
    """Faults of syntax are left to the execution."""
    try:
        definitions = parse(query, no_location=True, max_tokens=limits.QUERY_TOKENS.value).definitions
        fragments = [part for part in definitions if isinstance(part, FragmentDefinitionNode)]
        asked = [part for part in definitions if isinstance(part, OperationDefinitionNode)]
        defaults = {
            variable.variable.name.value: value_from_ast_untyped(variable.default_value)
            for operation in asked
            for variable in operation.variable_definitions or ()
            if variable.default_value
        }
        measurer = _Measurer({part.name.value: part.selection_set for part in fragments}, {**defaults, **variables})
        operations = [measurer.size(operation.selection_set) for operation in asked]
        # One that no operation uses is still validated.
        whole = _joined(operations + [measurer.size(f.selection_set) for f in fragments if not measurer.knows(f)])
    except GraphQLSyntaxError as error:
        if "Parsing aborted" in error.message:
            is_long = "tokens" in error.message
            raise (_over(limits.QUERY_TOKENS, "tokens") if is_long else _over(limits.QUERY_DEPTH, "levels")) from None
        return
    except RecursionError:
        raise _over(limits.QUERY_DEPTH, "levels") from None
    for count, limit, what in (
        (whole.depth, limits.QUERY_DEPTH, "levels"),
        (whole.aliases, limits.QUERY_ALIASES, "aliases"),
        (whole.fields, limits.QUERY_FIELDS, "fields"),
    ):
        if count > limit.value:
            raise _over(limit, what)
    if any(operation.nested_values > limits.RESPONSE_VALUES.value for operation in operations):
        raise too_many_values()


class _Measurer:
    def __init__(self, fragments: dict[str, SelectionSetNode], variables: Mapping[str, Any]) -> None:
        self._fragments, self._variables = fragments, variables
        self._sizes: dict[int, _Size] = {}

    def knows(self, fragment: FragmentDefinitionNode) -> bool:
        return id(fragment.selection_set) in self._sizes

    def size(self, selections: SelectionSetNode | None) -> _Size:
        if selections is None:
            return _Size()
        if id(selections) not in self._sizes:
            self._sizes[id(selections)] = _Size()  # validation refuses a fragment that holds itself
            parts: list[_Size] = []
            for node in selections.selections:
                if isinstance(node, FieldNode):
                    parts.append(self._of_field(node))
                elif isinstance(node, FragmentSpreadNode):
                    parts.append(self.size(self._fragments.get(node.name.value)))
                elif isinstance(node, InlineFragmentNode):
                    parts.append(self.size(node.selection_set))
            self._sizes[id(selections)] = _joined(parts)
        return self._sizes[id(selections)]

    def _of_field(self, node: FieldNode) -> _Size:
        below = self.size(node.selection_set)
        values = 1 + self._length(node) * below.values
        links = below.links + (node.name.value in _LINKS and node.selection_set is not None)
        aliases = below.aliases + (node.alias is not None)
        return _Size(below.depth + 1, below.fields + 1, aliases, values, values if below.links else 0, links)

    def _length(self, node: FieldNode) -> int:
        given = {argument.name.value: argument.value for argument in node.arguments or ()}
        first: Any = given.get("first")
        first = (
            self._variables.get(first.name.value)
            if isinstance(first, VariableNode)
            else first and value_from_ast_untyped(first)
        )
        if isinstance(first, int | float) and 0 < first <= limits.PAGE.value:
            return int(first)
        return _USUAL_LENGTH if node.name.value in _LISTS or given.keys() & {"interval", "groupBy"} else 1


def _joined(parts: list[_Size]) -> _Size:
    depths, *others = zip(_Size(), *parts, strict=True)
    return _Size(max(depths), *map(sum, others))


def _over(limit: limits.Limit, what: str) -> Problem:
    return Problem(Code.LIMIT_EXCEEDED, f"The query has over {limit.value:,} {what} ({limit.name}). Split it.")
