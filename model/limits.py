"""The stated limits. Input past one is refused quickly."""

from typing import NamedTuple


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
RECORD_BYTES = Limit("recordBytes", 4 << 20, "Size of one job record in an imported file.")
SERIES_SLOTS = Limit("seriesSlots", 110_000, "Slots in one series of a Moab profile.")
OUTPUT_BYTES = Limit("outputBytes", 256 << 20, "Bytes of output from one scheduler command or reply.")
SNAPSHOT_BYTES = Limit("snapshotBytes", 16 << 20, "Size of one list of LSF's parameters, resources or pools.")
SNAPSHOT_LINES = Limit("snapshotLines", 200_000, "Lines in one list of LSF's parameters, resources or pools.")
TABLE_CHARACTERS = Limit("tableCharacters", 16 << 20, "Characters in an imported CSV table.")
TABLE_LINES = Limit("tableLines", 100_000, "Lines in an imported CSV table.")

ALL = tuple(value for value in globals().values() if isinstance(value, Limit))
