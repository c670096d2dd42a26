"""The REST route of each root field, worked out from the schema."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from graphql import GraphQLEnumType, GraphQLInputObjectType, GraphQLList, GraphQLNonNull, GraphQLObjectType
from strawberry.types.arguments import convert_arguments
from strawberry.types.field import StrawberryField
from strawberry.utils.str_converters import to_camel_case

from ...model.enums import Interval
from ...model.time.spans import interval_near
from ...reports.moab.attributes import checked_names
from ...reports.query.measures import MEASURES, USUAL
from ...schema.batching import LINK
from ...schema.context import Context
from ...schema.query import GRAPH, RESOLVERS, SCHEMA
from ..http.parameters import Parameter

JSON_TYPES = {"Int": "integer", "Float": "number", "Boolean": "boolean"}

_FORMAT = Parameter("format", "json, or csv, which holds every row.", choices={"json": "json", "csv": "csv"})
_INVOICE_FORMAT = Parameter(
    "format",
    "json; or with every invoice: csv, a row for each; html, to print; or focus, the FinOps Foundation's CSV.",
    choices={name: name for name in ("json", "csv", "html", "focus")},
)
_ALL_ROWS = Parameter("allRows", "JSON with every row instead of a page, for clients that cannot page.", "boolean")
_COMPLETE = Parameter("requireComplete", "Refuse an answer that is not complete.", "boolean")
_MEASURES = Parameter(
    "measures",
    f"The measures to compute. Default: {', '.join(MEASURES[name].public_name for name in USUAL)}.",
    many=True,
    choices={measure.public_name: name for name, measure in MEASURES.items()},
)
_ATTRIBUTES = Parameter(
    "attributes",
    "Only these attributes, repeated or joined by commas. Default: all. In CSV each is a column.",
    many=True,
)
_COUNT = Parameter("count", "Also count the rows of all pages.", "boolean")


# graphql-core's fields and wrapping types are only partly typed.
Field = Any


def nullable_type(kind: Any) -> Any:
    wrapper = kind
    return wrapper.of_type if isinstance(kind, GraphQLNonNull) else wrapper


def named_type(kind: Any) -> Any:
    return named_type(kind.of_type) if hasattr(kind, "of_type") else kind


def fields_of(kind: Any) -> dict[str, Field]:
    """Without the links to other nodes, which REST does not follow."""
    named = named_type(kind)
    fields: dict[str, Field] = named.fields if isinstance(named, GraphQLObjectType) else {}
    return {name: own for name, own in fields.items() if LINK not in own.extensions["strawberry-definition"].metadata}


def python_name(field: Field) -> str:
    return field.extensions["strawberry-definition"].python_name


@dataclass(frozen=True)
class ReportRoute:
    name: str
    field: Field
    resolver: Callable[..., object]

    @property
    def path(self) -> str:
        return "/v1/" + re.sub("[A-Z]", lambda capital: "-" + capital[0].lower(), self.name)

    @cached_property
    def row_fields(self) -> dict[str, Field]:
        return fields_of(fields_of(self.field.type).get("rows", self.field).type)

    @cached_property
    def _has_attributes(self) -> bool:
        return "attributes" in self.row_fields and "names" in self.row_fields["attributes"].args

    @cached_property
    def has_documents(self) -> bool:
        return named_type(self.field.type).name == "InvoicePage"

    @cached_property
    def _has_measures(self) -> bool:
        return named_type(self.field.type).name == "UsageReport"

    @cached_property
    def _arguments(self) -> dict[tuple[str, ...], Parameter]:
        return dict(_flattened(self.field.args, (), True))

    @cached_property
    def parameters(self) -> list[Parameter]:
        selecting = (
            (_MEASURES, self._has_measures),
            (_COUNT, "count" in fields_of(self.field.type)),
            (_ALL_ROWS, "next" in fields_of(self.field.type)),
            (_ATTRIBUTES, self._has_attributes),
        )
        chosen = (each for each, applies in selecting if applies)
        return [*self._arguments.values(), *chosen, _INVOICE_FORMAT if self.has_documents else _FORMAT, _COMPLETE]

    def attribute_names(self, given: Mapping[str, Any]) -> list[str] | None:
        """None for all."""
        if "attributes" not in given:
            return None
        return checked_names(name.strip() for text in given["attributes"] for name in text.split(",") if name.strip())

    def wanted_fields(self, given: Mapping[str, Any]) -> list[str]:
        """In place of GraphQL's selection: all fields of a row, except that usage has the measures that are named."""
        if self._has_measures:
            return list(dict.fromkeys(given.get("measures") or USUAL))
        counted = ["count"] if given.get("count") else []
        return [*map(python_name, self.row_fields.values()), *counted]

    def resolve(self, given: Mapping[str, Any], context: Context) -> object:
        """Call the field's own resolver, so that REST cannot differ from GraphQL."""
        needed = (name for name, own in self.field.args.items() if isinstance(own.type, GraphQLNonNull))
        nested: dict[str, Any] = {name: {} for name in needed if any(p[:-1] == (name,) for p in self._arguments)}
        for (*parents, name), parameter in self._arguments.items():
            if parameter.name in given:
                place = nested
                for parent in parents:
                    place = place.setdefault(parent, {})
                place[name] = given[parameter.name]
        definition: StrawberryField = self.field.extensions["strawberry-definition"]
        scalars = SCHEMA.schema_converter.scalar_registry
        arguments = convert_arguments(nested, definition.arguments, scalar_registry=scalars, config=SCHEMA.config)
        return context.finish(self.resolver(context, **arguments))


def _flattened(
    arguments: Mapping[str, Field],
    path: tuple[str, ...],
    required: bool,
    prefix: str = "",
) -> Iterator[tuple[tuple[str, ...], Parameter]]:
    """An input's fields are plain parameters. Only an input inside an input lends them its name: not.user."""
    for name, argument in arguments.items():
        kind: Any = argument.type
        named, needed = named_type(kind), required and isinstance(kind, GraphQLNonNull)
        if isinstance(named, GraphQLInputObjectType):
            yield from _flattened(named.fields, (*path, name), needed, f"{argument.description} " if path else "")
            continue
        parameter = Parameter(
            name=".".join((*path[1:], name)),
            about=prefix + (argument.description or ""),
            kind=JSON_TYPES.get(named.name, "string"),
            many=isinstance(nullable_type(kind), GraphQLList),
            required=needed,
            choices=_members(named) if isinstance(named, GraphQLEnumType) else None,
        )
        if named.name == Interval.__name__:
            parameter = replace(parameter, other_spellings=interval_near)
        yield (*path, name), parameter


def _members(kind: GraphQLEnumType) -> dict[str, object]:
    members = kind.extensions["strawberry-definition"].wrapped_cls
    return {to_camel_case(name.lower()): members[name] for name in kind.values}


_ROOT = cast(GraphQLObjectType, GRAPH.query_type).fields
_RESOLVERS = {to_camel_case(resolver.__name__): resolver for resolver in RESOLVERS}
REPORTS = [ReportRoute(name, _ROOT[name], resolver) for name, resolver in _RESOLVERS.items()]
