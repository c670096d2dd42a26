"""A report's answer as JSON or CSV, with the schema's names."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from itertools import islice
from types import SimpleNamespace
from typing import Any, cast

import msgspec
from graphql import GraphQLList, GraphQLScalarType

from ...reports.query.answers import NOT_ASKED, Report
from .routes import Field, fields_of, nullable_type, python_name

# Takes a value, and the names of the attributes that are wanted: None for all.
_Convert = Callable[[Any, Sequence[str] | None], Any]
# Moab's figures under its own names. It is the one field that takes an argument, and is worked out on demand.
_ATTRIBUTES = "attributes"
_ROWS_IN_A_CHUNK = 2000
# A spreadsheet would run a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@cache
def _converter(kind: Any) -> _Convert | None:
    """Turns a value of this GraphQL type into what JSON can hold. None where it already is that."""
    kind = nullable_type(kind)
    if isinstance(kind, GraphQLList):
        each = _converter(kind.of_type)  # pyright: ignore
        return each and (lambda items, attributes: [each(item, attributes) for item in items])
    if isinstance(kind, GraphQLScalarType):
        serialize = kind.serialize
        return (lambda value, _: serialize(value)) if kind.name in ("Moment", "Decimal") else None
    fields = [(name, python_name(field), _converter(field.type)) for name, field in fields_of(kind).items()]

    def as_object(row: Any, attributes: Sequence[str] | None) -> dict[str, object]:
        shown: dict[str, object] = {}
        for name, key, convert in fields:
            value = row.figures.named(attributes) if key == _ATTRIBUTES else _value(row, key)
            if value is not NOT_ASKED:
                shown[name] = value if convert is None or value is None else convert(value, attributes)
        return shown

    return as_object if fields else None


def _value(row: Any, key: str) -> Any:
    """A key like previous.cost is a field of a field."""
    if "." in key:
        outer, _, key = key.partition(".")
        if (row := getattr(row, outer)) is None:
            return None
    value = getattr(row, key)
    return value() if callable(value) else value


def as_json(field: Field, answer: object, attributes: Sequence[str] | None) -> bytes:
    convert = _converter(field.type)
    return msgspec.json.encode(convert(answer, attributes) if convert and answer is not None else None)


def as_json_in_chunks(field: Field, answer: Report, attributes: Sequence[str] | None) -> Iterator[bytes]:
    """The same, with its rows made as they are written."""
    rows: Iterator[object] = iter(answer.rows)
    answer.rows = NOT_ASKED
    convert, before = cast(_Convert, _converter(fields_of(field.type)["rows"].type)), b""
    yield b'{"rows":['
    while batch := list(islice(rows, _ROWS_IN_A_CHUNK)):
        yield before + msgspec.json.encode(convert(batch, attributes))[1:-1]
        before = b","
    yield b"]," + as_json(field, answer, attributes)[1:]


def as_csv(
    fields: dict[str, Field], columns: Iterable[str] | None, rows: Iterable[Any], attributes: Sequence[str]
) -> Iterator[bytes]:
    """Each attribute is a column of its own."""
    by_key = {python_name(field): (name, _converter(field.type)) for name, field in fields.items()}
    inner = {
        f"{python_name(field)}.{python_name(own)}": (f"{name}.{own_name}", _converter(own.type))
        for name, field in fields.items()
        for own_name, own in fields_of(field.type).items()
    }
    chosen = [(key, *(by_key | inner)[key]) for key in columns or by_key if key != _ATTRIBUTES]
    spread = [_cell(f"attributes.{name}" if name in fields else name, None) for name in attributes]
    yield csv_lines([[*(name for _, name, _ in chosen), *spread]])

    def cells(row: Any) -> list[object]:
        own = [_cell(_value(row, key), convert) for key, _, convert in chosen]
        return [*own, *map(row.figures.values.get, attributes)] if attributes else own

    rows = iter(rows)
    while batch := list(islice(rows, _ROWS_IN_A_CHUNK)):
        yield csv_lines(map(cells, batch))


def unfolded_csv(fields: dict[str, Field], inner: str, rows: Iterable[Any]) -> Iterator[bytes]:
    """With a line for each item of a list within the rows."""
    columns: dict[str, Field] = {}
    for name, field in fields.items():
        columns |= fields_of(field.type) if name == inner else {name: field}
    lines = (SimpleNamespace(**vars(row), **vars(item)) for row in rows for item in getattr(row, inner))
    return as_csv(columns, None, lines, ())


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def cells_of(field: Field, values: Iterable[Any]) -> list[object]:
    convert = _converter(field.type)
    return [None if value is None else _cell(value, convert) for value in values]


def _cell(value: Any, convert: _Convert | None) -> object:
    if value is None or type(value) in (int, float):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if convert is not None:
        value = convert(value, None)
    if not isinstance(value, str):
        words = isinstance(value, list | tuple) and convert is None
        value = " ".join(map(str, value)) if words else msgspec.json.encode(value).decode()  # pyright: ignore
    return text_cell(value)


def text_cell(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
