"""A reply that is parsed whole, and ways to read it that give None or nothing where its shape is unexpected."""

import math
import re
from collections.abc import Mapping
from json import JSONDecoder
from typing import cast

from ...model.errors import Code, Problem, quoted
from ...model.limits import OUTPUT_BYTES
from ..input.bad_record import BadRecord
from ..input.json_reader import NotJson
from . import refusals
from .json_syntax import decode_reply

Members = Mapping[str, object]

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_DIGITS = re.compile(r"\s*-?[0-9]{1,19}\s*")
_NO_LIMIT = 2**31 - 1
# Leaves room to add many up, and to multiply by a length of time.
_LARGEST = 2**44


def document(text: str) -> object:
    """One JSON reply. INF and NaN become None, and the values of a repeated key become a list."""
    reply, rest = first_document(text)
    if rest.strip():
        raise unusable(f"it goes on after its JSON, with {quoted(rest.lstrip(), 40)}")
    return reply


def first_document(text: str) -> tuple[Members, str]:
    """The JSON object that a text starts with, and the text after it."""
    if len(text) > OUTPUT_BYTES.value:
        raise unusable(f"it is over the limit of {OUTPUT_BYTES.value:,} bytes")
    text = text.removeprefix("\ufeff").lstrip()
    if not text.startswith("{"):
        raise unusable(_refusal(text) or refusals.refusal_by_status(text[: refusals.REACH]) or _not_json(text))
    try:
        value, length = decode_reply(text, _DECODER)
    except NotJson as fault:
        # No closing brace follows a fault that is only the end of the text.
        if text.find("}", fault.reached) < 0:
            raise unusable("it is cut off; ask for it again") from None
        raise unusable(f"it {fault} at line {fault.line}, column {fault.column}") from None
    except BadRecord as fault:
        raise unusable(f"it {fault}") from None
    reply = members(value)
    if "RemoteException" in reply or "status" in reply:
        raise unusable(_refusal(text) or f"it is an error, {quoted(reply.get('message') or reply.get('status'), 200)}")
    return reply, text[length:]


def unusable(cause: str) -> Problem:
    return Problem(Code.BAD_INPUT, f"The reply cannot be used: {cause}.")


def members(value: object, *path: str) -> Members:
    """The object that the keys lead to."""
    for key in path:
        value = members(value).get(key)
    return cast(Members, value) if isinstance(value, dict) else {}


def objects(value: object) -> list[Members]:
    """A list of one may be written as its only item, and an empty one in several ways."""
    items = cast(list[object], value) if isinstance(value, list) else [value]
    return [found for item in items if (found := members(item))]


def integer(value: object) -> int | None:
    if (isinstance(value, str) and _DIGITS.fullmatch(value)) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return value if type(value) is int and abs(value) < _LARGEST and value != _NO_LIMIT else None


def amount(value: object) -> int | None:
    """YARN's gauges can drift below zero, and then say nothing."""
    number = integer(value)
    return number if number is not None and number >= 0 else None


def label(value: object) -> str | None:
    """The name of a queue or a partition, which loses its quotes if it is all digits."""
    return _UNSTORABLE.sub("\ufffd", str(value)) or None if type(value) in (str, int) else None


def _refusal(text: str) -> str | None:
    found = refusals.REFUSAL.search(text, 0, refusals.REACH)
    return refusals.refusal_at(text[found.start() : found.start() + refusals.REACH]) if found else None


def _not_json(text: str) -> str:
    if not text:
        return "it is empty"
    if re.search(r"<(?:!doctype\s+html|html|head|body)\b", text[: refusals.REACH], re.IGNORECASE):
        return "it is an HTML page, perhaps a proxy's or a sign-in form; check the address and the authentication"
    if text.startswith("<"):
        return "it is XML; ask with `Accept: application/json`"
    return f"it is not the JSON of a ResourceManager, and starts with {quoted(text[:41], 40)}"


def object_of(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """The values of a repeated key become a list."""
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    by_key: dict[str, list[object]] = {}
    for key, value in pairs:
        by_key.setdefault(key, []).append(value)
    return {key: values if len(values) > 1 else values[0] for key, values in by_key.items()}


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


_DECODER = JSONDecoder(object_pairs_hook=object_of, parse_float=_finite, parse_constant=_finite)
