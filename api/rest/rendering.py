"""A report's answer as JSON or CSV, with the schema's names."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import msgspec
from graphql import GraphQLList, GraphQLScalarType

from ...reports.query.context import Answer
from .routes import Field, fields_of, nullable_type, python_name

_Convert = Callable[[Any], Any]
# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@cache
def plain(kind: Any) -> _Convert | None:
    """Turns a value of this GraphQL type into what JSON can hold. None where it already is that."""
    kind = nullable_type(kind)
    if isinstance(kind, GraphQLList):
        each = plain(kind.of_type)  # pyright: ignore
        return each and (lambda items: [each(item) for item in items])
    if isinstance(kind, GraphQLScalarType):
        return kind.serialize if kind.name in ("Moment", "Decimal") else None
    if not (fields := [(name, python_name(field), plain(field.type)) for name, field in fields_of(kind).items()]):
        return None
    # What a report did not compute, such as a measure that was not asked for, is left out.
    return lambda row: {
        name: row[key] if convert is None or row[key] is None else convert(row[key])
        for name, key, convert in fields
        if key in row
    }


def as_json(field: Field, answer: Answer | None) -> bytes:
    convert = plain(field.type)
    return msgspec.json.encode(convert(answer) if convert and answer is not None else None)


def with_attributes(answer: Answer, names: Sequence[str] | None) -> Answer:
    """Does for JSON what selecting `attributes(names:)` does in GraphQL."""
    if "rows" in answer:
        return answer | {"rows": [with_attributes(row, names) for row in answer["rows"]]}
    return answer | {"attributes": answer["attributes"].named(names)}


def as_csv(
    fields: dict[str, Field],
    columns: Iterable[str] | None,
    rows: Iterable[Answer],
    attributes: Sequence[str] | None = None,
) -> Iterator[bytes]:
    """With `attributes`, the field of that name gives way to a column for each of them."""
    by_key = {python_name(field): (name, plain(field.type)) for name, field in fields.items()}
    chosen = [(key, *by_key[key]) for key in columns or by_key if attributes is None or key != "attributes"]
    spread = [_cell(f"attributes.{name}" if name in fields else name, None) for name in attributes or ()]
    yield _lines([[*(name for _, name, _ in chosen), *spread]])

    def cells(row: Answer) -> list[object]:
        own = [_cell(row.get(key), convert) for key, _, convert in chosen]
        return [*own, *map(row["attributes"].values.get, attributes)] if attributes else own

    rows = iter(rows)
    while batch := list(islice(rows, 2000)):
        yield _lines(map(cells, batch))


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _cell(value: Any, convert: _Convert | None) -> object:
    if value is None or type(value) in (int, float):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if convert is not None:
        value = convert(value)
    if not isinstance(value, str):
        words = isinstance(value, list | tuple) and convert is None
        value = " ".join(map(str, value)) if words else msgspec.json.encode(value).decode()  # pyright: ignore
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
