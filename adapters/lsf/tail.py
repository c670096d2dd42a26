"""The fields that releases after LSF 5 appended to JOB_FINISH."""

from dataclasses import dataclass

from . import layout
from .layout import unquoted

USER_GROUP_KEY = "1075"
UNLIMITED = 2**31 - 1
_HOST_RUSAGE_TOKENS = 6
# How many of the parts read below a major release writes.
_PARTS_BY_RELEASE = {"5": 0, "6": 1, "7": 3, "8": 3}
_ALL_PARTS = 4


@dataclass(slots=True)
class Tail:
    parts: int = 0
    sla: str | None = None
    exit_info: int = 0
    application: str | None = None
    user_group: str | None = None
    run_limit_ms: int | None = None
    requirement: str = ""
    destination: str | None = None
    # Where the last of the parts ends, if all were read.
    end: int | None = None

    def is_whole(self, version: str) -> bool:
        """Whether it holds every field that this version writes and that a run is made from."""
        return self.parts >= _PARTS_BY_RELEASE.get(version.partition(".")[0], _ALL_PARTS)


def tail_of(text: str, at: int) -> Tail:
    """Read part after part, and stop at the first that is missing or does not fit."""
    tail = Tail()

    if not (part := layout.TERMINATION.match(text, at)):
        return tail
    tail.parts, tail.sla, tail.exit_info = 1, unquoted(part["sla"]), int(part["exitInfo"])

    if not (part := layout.APPLICATION.match(text, part.end())):
        return tail
    tail.parts, tail.application = 2, unquoted(part["app"])

    if not (part := layout.SUBMISSION.match(text, part.end())):
        return tail
    pairs: list[tuple[str, str]] = layout.PAIRS.findall(part["submitExt"])
    if len(pairs) != int(part["numSubmitExt"]):
        return tail
    tail.parts, tail.user_group = 3, unquoted(dict(pairs).get(USER_GROUP_KEY, ""))

    if not (part := layout.PLACEMENT.match(text, part.end())):
        return tail
    if len(part["hostRusage"].split()) != int(part["numHostRusage"]) * _HOST_RUSAGE_TOKENS:
        return tail
    run_limit = int(part["runLimit"])
    tail.run_limit_ms = run_limit * 1000 if 0 < run_limit < UNLIMITED else None
    tail.requirement, tail.destination = part["effectiveResReq"], unquoted(part["dstCluster"])
    tail.parts, tail.end = _ALL_PARTS, part.end()
    return tail


def index_ranges(text: str, tail: Tail) -> list[range]:
    """The array elements that a record stands for, when LSF combined them. Empty if they cannot be read."""
    if tail.end is None or not (part := layout.RANGES.match(text, tail.end)):
        return []
    wanted = 3 * max(int(part["indexRangeCnt"]), 0)
    numbers = [int(number) for number in part["numbers"].split()[:wanted]]
    if len(numbers) < wanted:
        return []
    triples = list(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=True))
    if not all(0 < first <= last and step > 0 for first, last, step in triples):
        return []
    return [range(first, last + 1, step) for first, last, step in triples]
