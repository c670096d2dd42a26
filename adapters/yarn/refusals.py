"""What a ResourceManager says in place of a list of applications."""

import re

from ...model.errors import quoted

_STANDBY = "this is the reply of a standby ResourceManager; ask the active one"
_NO_ACTIVE = "no ResourceManager was active when this reply was saved; ask again once one is"
_UNAUTHENTICATED = (
    "the ResourceManager asked for authentication (HTTP 401); "
    "add ?user.name=<login> to the URL, or use `curl --negotiate -u :` under Kerberos"
)
_FORBIDDEN = "the ResourceManager refused the user (HTTP 403); ask again as a user in yarn.admin.acl"
_EXCEPTION = "the ResourceManager answered with an error{message}; correct the request and save the reply again"

_BODIES = {
    r'\{\s*"RemoteException"\s*:|<RemoteException>': _EXCEPTION,
    r"This is standby RM\.|<title>Error 405 I am not Active": _STANDBY,
    r"Can not find any active RM|There is no active RM right now": _NO_ACTIVE,
    r'<title>Error 401|"status"\s*:\s*"401"': _UNAUTHENTICATED,
    r'<title>Error 403|"status"\s*:\s*"403"': _FORBIDDEN,
}
_STATUSES = {"307": _STANDBY, "401": _UNAUTHENTICATED, "403": _FORBIDDEN}

BODY = "|".join(_BODIES)
REFUSAL = re.compile(BODY)
# How far into a text one is looked for.
REACH = 8192
_MESSAGE = re.compile(r'"message"\s*:\s*"((?:[^"\\]|\\.){1,300})|<message>([^<]{1,300})')
_STATUS = re.compile(r"^HTTP/[0-9.]+ ([0-9]{3})\b", re.MULTILINE)


def refusal_at(text: str) -> str | None:
    """The cause and the remedy, if the text starts with the words of an error reply."""
    for pattern, cause in _BODIES.items():
        if re.match(pattern, text):
            message = _MESSAGE.search(text)
            return cause.format(message=f", {quoted(message[1] or message[2], 200)}" if message else "")
    return None


def refusal_by_status(text: str) -> str | None:
    """The same from the headers. Only the last count: curl also prints those of a redirect or a challenge."""
    statuses = _STATUS.findall(text)
    return _STATUSES.get(statuses[-1]) if statuses else None
