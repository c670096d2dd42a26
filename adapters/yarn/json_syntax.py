"""A reply as JSON. Its patterns hold a bare quote before a word, so none can match inside a string."""

import re
from json import JSONDecodeError, JSONDecoder
from typing import cast

from .application import ID
from .syntax import Pairs, Syntax, Unfinished, Unreadable

# YARN writes the id first. After a sort by key, one of these is first.
_FIRST_SORTED = "allocated(?:GPUs|MB|VCores)|amContainerLogs|application(?:Tags|Type)|clusterId|elapsedTime|finalStatus"
APPLICATION = rf'\{{\s*"(?:id"\s*:\s*"application_|(?:{_FIRST_SORTED})"\s*:)'
# The Timeline server's list is {"app":[...]}.
REPLY = r'\{\s*"(?:apps"\s*:|app"\s*:(?=\s*\{))'
NAMED = rf'"id"\s*:\s*"(?P<id>{ID})"'
_BOUNDARY = rf'(?P<application>{APPLICATION})|(?P<reply>{REPLY}|<\?xml version="1)'
_TIMES = (rf'"{name}"\s*:\s*"?(?P<{name}>[0-9]{{1,19}})(?=[\s",}}])' for name in ("startedTime", "finishedTime"))

_STRING_OR_INFINITY = re.compile(r'("(?>(?:[^"\\]++|\\.)*)"?)|-?INF|-NaN', re.DOTALL)
# Fractions stay text, so that none is rounded.
_DECODER = JSONDecoder(object_pairs_hook=tuple, parse_float=str)


def _parse(text: str) -> tuple[Pairs, int]:
    if not text.startswith("{"):
        raise Unreadable("is not a JSON object")
    try:
        pairs, length = decode(text, _DECODER)
    except JSONDecodeError as error:
        ran_out = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated string")
        raise (Unfinished if ran_out else Unreadable)("is not valid JSON") from None
    except RecursionError:
        raise Unreadable("is nested too deeply") from None
    except ValueError:
        raise Unreadable("holds a number of thousands of digits") from None
    return cast(Pairs, pairs), length


def decode(text: str, decoder: JSONDecoder) -> tuple[object, int]:
    """The value at the start of a text, and its length."""
    try:
        return decoder.raw_decode(text)
    except JSONDecodeError as error:
        if not text.startswith(("INF", "-INF", "-NaN"), error.pos):
            raise
    # Python reads NaN and not INF. The length is kept, so that positions still hold.
    return decoder.raw_decode(_STRING_OR_INFINITY.sub(lambda found: found[1] or "NaN".rjust(len(found[0])), text))


JSON = Syntax(
    opening=re.compile(rf'{REPLY}\s*(?:\{{\s*"app"\s*:\s*)?(?:(?P<empty>null|""|\{{\s*\}}|\[\s*\])|\[)?'),
    closing=re.compile(r"[\]}]"),
    boundary=re.compile(_BOUNDARY),
    landmark=re.compile("|".join((_BOUNDARY, r"(?P<closing>\}\s*\}(?!\s*[,\]}]))", NAMED, *_TIMES))),
    leftover=re.compile(r'[0-9]|[\s,]*+"(?P<name>\w+)"\s*:'),
    parse=_parse,
)
