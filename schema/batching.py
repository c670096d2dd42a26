"""Runs root fields, and the links between nodes.

A link is worked out once for all the nodes at its place in the response, when the first of them is asked for it.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast, get_args

import strawberry
from strawberry.extensions import FieldExtension

from ..model.errors import Code, Problem
from ..reports.query.answers import Report
from .context import Context
from .nodes import Viewer
from .selection import Selection

# A field that REST leaves out has this in its metadata.
LINK = "link"
# An error is dearer than a value.
_VALUES_OF_AN_ERROR = 50
_Path = tuple[str, ...]


@dataclass
class _Nodes:
    """Those that one field of the query has given, over all its parents."""

    by_id: dict[int, Any] = field(default_factory=dict[int, Any])
    # How often each stands in the response.
    weights: Counter[int] = field(default_factory=Counter[int])
    # For each link from them: what each gets, or why all fail.
    links: dict[_Path, dict[int, Any] | Problem] = field(default_factory=dict[_Path, Any])

    def add(self, context: Context, result: Any, selection: Selection, weight: int) -> None:
        """Counts its values too, before anything below it is worked out."""
        parts = _parts(result)
        context.count_values(weight * max(len(parts), 1) * selection.width)
        for part in parts:
            self.by_id[id(part)] = part
            self.weights[id(part)] += weight


def _parts(result: Any) -> list[Any]:
    if isinstance(result, Report):
        return result.rows
    if isinstance(result, Viewer):
        return [*result.users, *result.accounts, *result.units, *result.clusters]
    return cast(list[Any], result) if isinstance(result, list) else [result]


def _path(info: strawberry.Info) -> _Path:
    return tuple(step for step in info.path.as_list() if isinstance(step, str))


class RootField(FieldExtension):
    """Tells a resolver which fields a GraphQL query selects, and finishes its answer."""

    def resolve(self, next_: Callable[..., Any], source: Context, info: strawberry.Info, **arguments: Any) -> Any:
        selection = Selection(info, arguments)
        source.fields = selection.names
        result = source.finish(next_(source, info, **arguments))
        selection.add_warnings(result)
        source.nodes.setdefault(_path(info), _Nodes()).add(source, result, selection, 1)
        return result


def link(*kinds: type, name: str | None = None) -> Callable[[Callable[..., Iterable[Any]]], Callable[..., Any]]:
    """Adds a field to these types. Its function takes the context and all the nodes, and gives a result for each."""

    def add(load: Callable[..., Iterable[Any]]) -> Callable[..., Any]:
        signature = inspect.signature(load)
        [returns] = get_args(signature.return_annotation)

        def resolve(root: Any, info: strawberry.Info, **arguments: Any) -> Any:
            return _linked(root, info, load, arguments)

        leading = list(inspect.signature(resolve).parameters.values())[:2]
        _set_signature(resolve, [*leading, *list(signature.parameters.values())[2:]], returns)
        for kind in kinds:
            extend(kind, name or load.__name__, resolve, inspect.getdoc(load), {LINK: True})
        return load

    return add


def _linked(node: Any, info: strawberry.Info, load: Callable[..., Iterable[Any]], arguments: dict[str, Any]) -> Any:
    context, path = cast(Context, info.root_value), _path(info)
    # A report's rows lie one step below the field that gave them.
    peers: _Nodes = context.nodes.get(path[:-1]) or context.nodes[path[:-2]]
    if path not in peers.links:
        alike = [each for each in peers.by_id.values() if type(each) is type(node)]
        try:
            peers.links[path] = dict(_loaded(context, peers, alike, info, load, arguments))
        except Problem as problem:
            context.count_values(_VALUES_OF_AN_ERROR * sum(peers.weights[id(each)] for each in alike))
            peers.links[path] = problem
        except Exception:
            peers.links[path] = Problem(Code.INTERNAL, Code.INTERNAL.meaning)
            raise
    results = peers.links[path]
    if isinstance(results, Problem):
        raise Problem(results.code, results.message)
    return results[id(node)]


def _loaded(
    context: Context,
    peers: _Nodes,
    nodes: list[Any],
    info: strawberry.Info,
    load: Callable[..., Iterable[Any]],
    arguments: dict[str, Any],
) -> Iterator[tuple[int, Any]]:
    selection, given = Selection(info, arguments), context.nodes.setdefault(_path(info), _Nodes())
    context.fields, finished = selection.names, set[int]()
    for node, result in zip(nodes, load(context, nodes, **arguments), strict=True):
        if id(result) not in finished:  # nodes of one name share theirs
            finished.add(id(result))
            selection.add_warnings(context.finish(result))
        given.add(context, result, selection, peers.weights[id(node)])
        yield id(node), result


def extend(
    kind: Any, name: str, resolver: Callable[..., Any], about: str | None, metadata: dict[str, object] | None = None
) -> None:
    """As GraphQL's `extend type` does. Reports declare some of these types, and know nothing of the graph."""
    added: Any = strawberry.field(resolver, description=about, metadata=metadata)
    added.python_name, added.origin = name, kind
    fields = kind.__strawberry_definition__.fields
    names = [each.python_name for each in fields]
    place = names.index(name) if name in names else len(fields)
    fields[place : place + 1] = [added]


def _set_signature(function: Any, parameters: list[inspect.Parameter], returns: object) -> None:
    function.__signature__ = inspect.Signature(parameters, return_annotation=returns)
    function.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": returns}


def with_arguments_of(declared: Callable[..., object]) -> Callable[[Any], Any]:
    """For a resolver that ends in **arguments, so that a root field and its nested twins take the very same."""

    def give(function: Any) -> Any:
        own = inspect.signature(function)
        parameters = [*list(own.parameters.values())[:-1], *inspect.signature(declared).parameters.values()]
        _set_signature(function, parameters, own.return_annotation)
        return function

    return give
