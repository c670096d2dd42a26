"""Expected failures, each with a stable code and a message that names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum


class Code(Enum):
    """The name is the public code; the value is its HTTP status and its meaning."""

    PERSISTED_QUERY_NOT_FOUND = 200, "No GraphQL document is known by this hash. Send it again, with the document."
    BAD_REQUEST = 400, "The request is not well formed."
    INVALID_ARGUMENT = 400, "An argument is missing, or has a value that cannot be used."
    UNKNOWN_PARAMETER = 400, "The route has no parameter of that name."
    INVALID_QUERY = 400, "The GraphQL document does not parse, or does not fit the schema."
    UNKNOWN_CLUSTER = 400, "No cluster of that name is stored or configured."
    LIMIT_EXCEEDED = 400, "The question is past a stated limit."
    UNAUTHENTICATED = 401, "The request has no token, or one that is not valid."
    FORBIDDEN = 403, "The token does not allow this."
    NOT_FOUND = 404, "There is no such route, token, load, finding, account, payer or credit."
    METHOD_NOT_ALLOWED = 405, "The route does not take that method."
    INCOMPLETE = 409, "The answer is not complete, and requireComplete was set, or ColdFront or `close` asked."
    ALREADY_EXISTS = 409, "A token or cluster of that name exists, or the store to restore into is not empty."
    WOULD_DOUBLE = 409, "The load seems to be stored already, in another zone or cluster, or to be another cluster's."
    CANNOT_UNDO = 409, "Later loads rest on this one."
    PERIOD_CLOSED = 409, "A period is closed already, or this would contradict the invoices that were issued."
    ROWS_MOVED = 409, "Data came between two pages, and the next would leave out or repeat a row. Start again."
    TOO_LARGE = 413, "The request's body is past a stated limit."
    UNKNOWN_FORMAT = 422, "The file is of no known kind."
    WRONG_SCHEDULER = 422, "The file comes from another scheduler than the cluster's."
    BAD_INPUT = 422, "The file cannot be read, or holds a bad record and strict was set."
    TOO_SLOW = 422, "The question took longer than `max_query_seconds`, and was cancelled."
    RATE_LIMITED = 429, "The token has made too many requests. Retry-After says how long to wait."
    INVALID_SETTINGS = 500, "A setting is unknown, or has a value that cannot be used."
    INTERNAL = 500, "A fault in corehours. The service's log has the details."
    SOURCE_FAILED = 502, "A scheduler's command, log or server could not be read."
    UNAVAILABLE = 503, "The store cannot be reached or written."
    BUSY = 503, "Too many requests are waiting, or another writer holds the store. Retry-After says how long to wait."

    @property
    def status(self) -> int:
        return self.value[0]

    @property
    def meaning(self) -> str:
        return self.value[1]


class Problem(Exception):
    """A failure that the user can act on. It never shows a traceback."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def printable(text: str) -> str:
    """A job's name must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(text: object, longest: int = 60) -> str:
    """Show someone's text in a message: on one line, and short."""
    shown = printable(str(text)[:longest])
    return f'"{shown}{"..." if len(str(text)) > longest else ""}"'


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    spellings = {name.lower(): name for name in known}
    if nearest := get_close_matches(word[:100].lower(), spellings, n=1):
        return f'Did you mean "{spellings[nearest[0]]}"?'
    return f"Choose from: {', '.join(spellings.values())}." if spellings else "There is none yet."
