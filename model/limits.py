"""The stated limits. Input past one is refused quickly."""

from typing import NamedTuple

from .settings.declared import Settings


class Limit(NamedTuple):
    name: str
    value: int
    about: str


PAGE_DEFAULT = Limit("defaultPageRows", 1_000, "Rows in a page when `first` is not given.")
PAGE = Limit("pageRows", 10_000, "Rows in one page. CSV is not paged.")
BUCKETS = Limit("buckets", 100_000, "Time buckets in one answer.")
ROWS = Limit("groupedRows", 2_000_000, "Rows of one grouped answer, over all its pages.")
QUERY_BYTES = Limit("queryBytes", 1 << 20, "Bytes in the body of a request, other than an import.")
QUERY_TOKENS = Limit("queryTokens", 20_000, "Tokens in a GraphQL document.")
QUERY_ALIASES = Limit("queryAliases", 200, "Aliases in a GraphQL document.")
QUERY_DEPTH = Limit("queryDepth", 20, "Levels of fields in a GraphQL query.")
QUERY_FIELDS = Limit("queryFields", 1_000, "Fields in a GraphQL document, with its fragments written out.")
RESPONSE_VALUES = Limit("responseValues", 2_000_000, "Rows times selected fields, over a whole GraphQL response.")
NESTED_ROWS = Limit("nestedRows", 200_000, "Rows of one nested `usage` or `jobs`, over all that it is asked of.")
HEAD_BYTES = Limit("headBytes", 64 << 10, "Bytes in the URL and headers of a request.")
HEAD_SECONDS = Limit("headSeconds", 10, "Seconds in which a request's URL and headers must come.")
BODY_SECONDS = Limit("bodySeconds", 30, "Seconds in which a body must come, other than an import.")
CONNECTIONS = Limit("connections", 4_096, "Connections to one process; fewer if it may not open twice as many files.")
SOCKETS = Limit("socketsOfOneToken", 256, "WebSockets of one token to one process. All may take half the connections.")
FILTER_NAMES = Limit("filterNames", 10_000, "Names in all the lists of one filter.")
QUERIES_WAITING = Limit("queriesWaiting", 256, "Uncached questions that may wait for their turn in one process.")
IMPORTS_AT_ONCE = Limit("importsAtOnce", 4, "Imports that run at once in one process. Others wait.")
UPLOADS = Limit("uploadsOfOneToken", 16, "Uploads of one token that are under way in one process. Others wait.")
EXPORT_SECONDS = Limit("exportSeconds", 3_600, "Seconds in which a large CSV must be written.")
SILENCE_SECONDS = Limit(
    "silenceSeconds", 600, "Seconds for which a client may send nothing of an upload, or read nothing."
)
UNREAD_BYTES = Limit("unreadBytes", 1 << 30, "Bytes of large answers that one process keeps on disk for slow readers.")
LOCK_SECONDS = Limit("lockSeconds", 120, "Seconds for which a write waits for another one, on PostgreSQL.")
STALL_SECONDS = Limit(
    "stallSeconds", 30, "Seconds for which a lock on PostgreSQL, an export or a WebSocket may be held up."
)
FREE_EXPANSION_BYTES = 256 << 20
EXPANSION = Limit("expansion", 200, "Times its own size to which a compressed file may expand, past 256 MiB.")
FREE_RECORDS = 20_000
RECORDS_PER_BYTE = Limit("recordsPerByte", 50, "Records that an import may give for each of its bytes, past 20,000.")
BAD_RECORDS = Limit("badRecords", 10_000, "Bad records after which a file is given up, if they are most of it so far.")
RECORD_BYTES = Limit("recordBytes", 4 << 20, "Size of one job record in an imported file.")
SERIES_SLOTS = Limit("seriesSlots", 110_000, "Slots in one series of a Moab profile.")
OUTPUT_BYTES = Limit("outputBytes", 256 << 20, "Bytes of output from one scheduler command or reply.")
SNAPSHOT_BYTES = Limit("snapshotBytes", 16 << 20, "Size of one list of LSF's parameters, resources or pools.")
SNAPSHOT_LINES = Limit("snapshotLines", 200_000, "Lines in one list of LSF's parameters, resources or pools.")
TABLE_CHARACTERS = Limit("tableCharacters", 16 << 20, "Characters in an imported CSV table.")
TABLE_LINES = Limit("tableLines", 100_000, "Lines in an imported CSV table.")

_FIXED = tuple(value for value in globals().values() if isinstance(value, Limit))


def share_of(at_once: int) -> int:
    """How many of these places one caller may take."""
    return max(1, at_once * 3 // 4)


def in_force(settings: Settings) -> list[Limit]:
    return [
        Limit("uploadBytes", settings.max_upload_mib << 20, "Bytes of one import, decompressed: `max_upload_mib`."),
        Limit("querySeconds", settings.max_query_seconds, "Seconds for one question: `max_query_seconds`."),
        Limit(
            "queriesAtOnce", settings.max_queries_at_once, "Questions at work in one process: `max_queries_at_once`."
        ),
        Limit("queriesOfOneToken", share_of(settings.max_queries_at_once), "Those of them that one token may have."),
        Limit(
            "queriesPerMinute",
            settings.max_queries_per_minute,
            "Uncached questions of one token to one process: `max_queries_per_minute`.",
        ),
        Limit(
            "requestsPerMinute",
            settings.max_requests_per_minute,
            "All requests of one token to one process: `max_requests_per_minute`.",
        ),
        *_FIXED,
    ]
