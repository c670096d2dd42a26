"""Reads the XML that Grid Engine's commands print."""

from collections.abc import Iterator
from typing import TextIO

from lxml import etree

from ...model.errors import quoted
from ..input.bad_record import BadRecord

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

_CHUNK_CHARACTERS = 1 << 16


def elements(text: TextIO, root: str, tag: str) -> Iterator[Element]:
    """Each is emptied when the next is asked for."""
    parser = etree.XMLPullParser(tag=tag, resolve_entities=False, no_network=True)
    try:
        while chunk := text.read(_CHUNK_CHARACTERS):
            parser.feed(chunk.encode())
            for _, element in parser.read_events():
                yield element
                element.clear()
        found = parser.close().tag
    except etree.XMLSyntaxError as error:
        raise BadRecord(f"it is not whole XML ({error.msg})") from None
    if found != root:
        raise BadRecord(f"it holds no <{root}>")


def count(text: str | None, what: str) -> int:
    if not (text and text.isascii() and text.isdigit() and len(text) < 11):
        raise BadRecord(f"{what} is {quoted(text or '')}, which is not a count")
    return int(text)
