"""A reply as JSON. Its patterns hold a bare quote before a word, so none can match inside a string."""

import re
from json import JSONDecoder
from typing import cast

from ..input.bad_record import BadRecord
from ..input.json_reader import NotJson, decode
from .application import ID
from .syntax import Pairs, Syntax, Unfinished

# YARN writes the id first. After a sort by key, one of these is first.
_FIRST_SORTED = "allocated(?:GPUs|MB|VCores)|amContainerLogs|application(?:Tags|Type)|clusterId|elapsedTime|finalStatus"
_FIRST_SORTED_IN_TIMELINE = "aggregate(?:Preempted)?ResourceAllocation|allocatedCpuVcores|amNodeLabelExpression"
# The Timeline server's name for it is appId, and its list is {"app":[...]}.
ID_KEY = r'"(?:id|appId)"\s*:\s*'
APPLICATION = rf'\{{\s*(?:{ID_KEY}"application_|"(?:{_FIRST_SORTED}|{_FIRST_SORTED_IN_TIMELINE})"\s*:)'
REPLY = r'\{\s*"(?:apps"\s*:|app"\s*:(?=\s*[{\[]))'
_NAMED = rf'{ID_KEY}"(?P<id>{ID})"'
_BOUNDARY = rf'(?P<application>{APPLICATION})|(?P<reply>{REPLY}|<\?xml version="1)'
_CLOSING = r"(?P<closing>(?:\}|\}\s*\])\s*\}(?!\s*[,\]}]))"
_TIMES = (rf'"{name}"\s*:\s*"?(?P<{name}>[0-9]{{1,19}})(?=[\s",}}])' for name in ("startedTime", "finishedTime"))

_STRING_OR_INFINITY = re.compile(r'("(?>(?:[^"\\]++|\\.)*)"?)|-?INF|-NaN', re.DOTALL)
# Fractions stay text, so that none is rounded.
_DECODER = JSONDecoder(object_pairs_hook=tuple, parse_float=str)


def _parse(text: str) -> tuple[Pairs, int]:
    if not text.startswith("{"):
        raise BadRecord("is not a JSON object")
    try:
        pairs, length = decode_reply(text, _DECODER)
    except BadRecord as fault:
        ran_out = isinstance(fault, NotJson) and fault.reached >= len(text.rstrip())
        raise (Unfinished if ran_out else BadRecord)(str(fault)) from None
    return cast(Pairs, pairs), length


def decode_reply(text: str, decoder: JSONDecoder) -> tuple[object, int]:
    """The value at the start of a text, and its length. It may hold a bare INF."""
    try:
        return decode(text, decoder)
    except NotJson as fault:
        if not text.startswith(("INF", "-INF", "-NaN"), fault.reached):
            raise
    # Python reads NaN and not INF. The length is kept, so that positions still hold.
    repaired = _STRING_OR_INFINITY.sub(lambda found: found[1] or "NaN".rjust(len(found[0])), text)
    return decode(repaired, decoder)


JSON = Syntax(
    opening=re.compile(rf'{REPLY}\s*(?:\{{\s*"app"\s*:\s*)?(?:(?P<empty>null|""|\{{\s*\}}|\[\s*\])|\[)?'),
    closing=re.compile(r"[\]}]"),
    boundary=re.compile(_BOUNDARY),
    landmark=re.compile("|".join((_BOUNDARY, _CLOSING, _NAMED, *_TIMES))),
    leftover=re.compile(r'[0-9]|[\s,]*+"(?P<name>\w+)"\s*:'),
    parse=_parse,
)
