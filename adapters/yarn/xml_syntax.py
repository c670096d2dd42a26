"""A reply as XML. Each application is parsed alone, so that one bad character cannot spoil the rest."""

import re

from lxml import etree

from ..input.bad_record import BadRecord
from . import timeline
from .application import FIELD_NAMES, ID
from .syntax import Pairs, Syntax, Unfinished

APPLICATION = r"<app[\s/>]"
REPLY = r"<apps[\s/>]"
ID_TAG = "<(?:id|appId)>"
_NAMED = rf"{ID_TAG}(?P<id>{ID})</(?:id|appId)>"
_BOUNDARY = rf"(?P<application>{APPLICATION})|(?P<reply>{REPLY}|<\?xml\s)"
_TIMES = (rf"<{name}>(?P<{name}>[0-9]{{1,19}})<" for name in ("startedTime", "finishedTime"))

_READ = FIELD_NAMES | timeline.FIELD_NAMES
_START = re.compile(APPLICATION)
_END = re.compile(r"</app\s*>")
# YARN copies a container's output into diagnostics as it is, though XML forbids these.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,4})|([0-9]{1,5}));")
# lxml locks a parser while it is in use, so threads may share it.
PARSER = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True, remove_pis=True)


def _parse(text: str) -> tuple[Pairs, int]:
    if not _START.match(text):
        raise BadRecord("does not start with <app>")
    end = _END.search(text)
    if end is None:
        raise (BadRecord if "</apps>" in text else Unfinished)("has no </app>")
    try:
        return _members(text[: end.end()]), end.end()
    except etree.XMLSyntaxError:
        # lxml's own message may quote the diagnostics.
        raise BadRecord("is not well-formed XML, or is nested too deeply") from None


def _members(text: str) -> Pairs:
    try:
        application = etree.fromstring(text.encode(), PARSER)
    except (etree.XMLSyntaxError, UnicodeEncodeError):
        application = etree.fromstring(_FORBIDDEN.sub("\ufffd", _REFERENCE.sub(_permitted, text)).encode(), PARSER)
    return tuple(_member(field) for field in application if field.tag in _READ)


def _member(element: etree.Element) -> tuple[str, object]:
    return str(element.tag), tuple(map(_member, element)) if len(element) else element.text or ""


def _permitted(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16) if reference[1] else int(reference[2]))
    return "\ufffd" if _FORBIDDEN.match(character) else reference[0]


XML = Syntax(
    opening=re.compile(r"<apps(?:\s[^<>]*?)?(?P<empty>/)?>"),
    closing=re.compile(r"</apps\s*>"),
    boundary=re.compile(_BOUNDARY),
    landmark=re.compile("|".join((_BOUNDARY, r"(?P<closing></apps\s*>)", _NAMED, *_TIMES))),
    leftover=re.compile(r"\s*<(?!apps?\b|html\b)(?P<name>[a-z]\w*)>"),
    parse=_parse,
)
