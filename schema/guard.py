"""Refuses a GraphQL document that is too large, before anything costly is done with it.

Strawberry's own limiters, like its validation, write fragments out, which a short document can make take for ever.
"""

from typing import NamedTuple

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLSyntaxError,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    parse,
)

from ..model import limits
from ..model.errors import Code, Problem


class _Size(NamedTuple):
    depth: int = 0
    fields: int = 0
    aliases: int = 0
    # The fields under the largest of its own fields.
    widest: int = 0


def checked_width(query: str) -> int:
    """The most fields that one report is asked for. Faults of syntax are left to the execution."""
    try:
        definitions = parse(query, no_location=True, max_tokens=limits.QUERY_TOKENS.value).definitions
        fragments = [part for part in definitions if isinstance(part, FragmentDefinitionNode)]
        measurer = _Measurer({fragment.name.value: fragment.selection_set for fragment in fragments})
        operations = [measurer.size(p.selection_set) for p in definitions if isinstance(p, OperationDefinitionNode)]
        # One that no operation uses is still validated.
        whole = _joined(operations + [measurer.size(f.selection_set) for f in fragments if not measurer.knows(f)])
    except GraphQLSyntaxError as error:
        if "Parsing aborted" in error.message:
            is_long = "tokens" in error.message
            raise (_over(limits.QUERY_TOKENS, "tokens") if is_long else _over(limits.QUERY_DEPTH, "levels")) from None
        return 0
    except RecursionError:
        raise _over(limits.QUERY_DEPTH, "levels") from None
    for count, limit, what in (
        (whole.depth, limits.QUERY_DEPTH, "levels"),
        (whole.aliases, limits.QUERY_ALIASES, "aliases"),
        (whole.fields, limits.QUERY_FIELDS, "fields"),
    ):
        if count > limit.value:
            raise _over(limit, what)
    return whole.widest


class _Measurer:
    def __init__(self, fragments: dict[str, SelectionSetNode]) -> None:
        self._fragments = fragments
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
                    depth, fields, aliases, _ = self.size(node.selection_set)
                    parts.append(_Size(depth + 1, fields + 1, aliases + (node.alias is not None), fields))
                elif isinstance(node, FragmentSpreadNode):
                    parts.append(self.size(self._fragments.get(node.name.value)))
                elif isinstance(node, InlineFragmentNode):
                    parts.append(self.size(node.selection_set))
            self._sizes[id(selections)] = _joined(parts)
        return self._sizes[id(selections)]


def _joined(parts: list[_Size]) -> _Size:
    depths, fields, aliases, widths = zip(_Size(), *parts, strict=True)
    return _Size(max(depths), sum(fields), sum(aliases), max(widths))


def _over(limit: limits.Limit, what: str) -> Problem:
    return Problem(Code.LIMIT_EXCEEDED, f"The query has over {limit.value:,} {what} ({limit.name}). Split it.")
