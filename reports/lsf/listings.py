"""What the reports on LSF's parameters, shared resources and pools share: each source's last word."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from ...model.questions import WarningCode
from ...model.samples import Topic
from ...model.schedulers import Scheduler
from ...model.time import spans
from ...store.reader import Seen
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext

_Content = TypeVar("_Content")
# Commands that were run within this of each other describe the same state.
_TOGETHER_MS = 3_600_000


class Subject(NamedTuple):
    report: str
    topic: Topic
    # For messages.
    noun: str
    to_import: str


def last_said(
    query: QueryContext, subject: Subject, cluster: str | None, at: str | None, shape: type[_Content]
) -> tuple[dict[str, list[Seen[_Content]]], list[AnswerWarning]]:
    """Each cluster's snapshots as of a moment, newest first, and warnings about those that have none."""
    names = query.whole_clusters(subject.report, cluster)
    moment = spans.LATEST if at is None else spans.moment("at", at, query.zone)
    found: dict[str, list[Seen[_Content]]] = {}
    for seen in query.store.snapshots_as_of(names, subject.topic, shape, moment):
        found.setdefault(seen.cluster, []).append(seen._replace(seen_at=min(seen.seen_at, moment)))
    for sources in found.values():
        sources.sort(key=lambda seen: (-seen.seen_at, seen.source))
    return found, missing(query, subject, names, found, "" if at is None else " at or before that moment")


def missing(
    query: QueryContext, subject: Subject, names: list[str], found: Iterable[str], when: str = ""
) -> list[AnswerWarning]:
    stored = set(found)
    of_lsf = [name for name in names if query.clusters[name] is Scheduler.LSF]
    remedy = f"Import {subject.to_import}, or collect from the cluster."
    if not stored and not of_lsf:
        return [
            warning(WarningCode.NO_DATA, f"Only LSF clusters have {subject.noun}, and none was asked about. {remedy}")
        ]
    code = WarningCode.NOT_COVERED if stored else WarningCode.NO_DATA
    return [
        warning(code, f"No {subject.noun} are stored for {name}{when}. {remedy}", name)
        for name in of_lsf
        if name not in stored
    ]


def outdated(seen: Seen[Any], by: Seen[Any]) -> bool:
    return seen.seen_at < by.seen_at - _TOGETHER_MS
