"""Tells a reply about applications, or an error in its place, from YARN's other replies and from other files."""

import re

from . import refusals
from .json_syntax import ID_KEY, JSON
from .xml_syntax import ID_TAG

# Headers or a banner may come first. A job's name in another scheduler's log does not start a line.
_BODY = re.compile(r"(?:^|\r)[ \t]*+(?:<\?xml[^<>]*>\s*)?(?=[{<])", re.MULTILINE)
_JSON_EMPTY = re.compile(r'\{\s*"app"\s*:\s*\[\s*\]\s*\}')
_XML_ROOT = re.compile(r"<(?:!DOCTYPE\s+)?apps?[\s/>\[]")
_XML_EMPTY = re.compile(r"<apps(?:\s[^<>]*)?(?:/>|>\s*</apps>)")
# Other services also list applications, without these. Diagnostics can push either
# the id or the rest out of sight, so each order of keys has a field that comes before them.
_OWN_FIELD = re.compile(rf'["<](?:finalStatus|allocatedMB)(?:"\s*:|>)|(?:{ID_KEY}"|{ID_TAG})application_')
# The Timeline server gives a single application with nothing around it.
_BARE = re.compile(r'\{\s*"appId"\s*:\s*"application_[0-9_]+"\s*,\s*"currentAppAttemptId"')
_NODE_MANAGER = re.compile(r'"containerids"\s*:|<containerids>')
_PROSE = re.compile(rf"^(?:{refusals.BODY})", re.MULTILINE)


def recognises(head: str) -> bool:
    has_fields = bool(_OWN_FIELD.search(head)) and not _NODE_MANAGER.search(head)
    starts = [body.end() for body in _BODY.finditer(head)]
    for start in starts:
        if opening := JSON.opening.match(head, start):
            if has_fields or _JSON_EMPTY.match(head, start) or (opening["empty"] and '"apps"' in opening[0]):
                return True
        elif (has_fields and _XML_ROOT.match(head, start)) or _XML_EMPTY.match(head, start) or _BARE.match(head, start):
            return True
    top = head[: refusals.REACH]
    return bool(
        refusals.refusal_by_status(top) or _PROSE.search(top) or (starts and refusals.REFUSAL.search(top, starts[0]))
    )
