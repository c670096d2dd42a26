"""The state of the queue: the XML of `showq`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TextIO

from ...model.errors import Code, Problem, quoted
from ...model.records import Record, SetAside, Skipped
from ...model.samples import Gauges, QueueState, Size
from ..format import Hints
from .elements import Closed, Element, Lost, Opened, Whole, outline
from .readings import count, instant, set_aside, tag_pattern

_OWN_TAG = tag_pattern(r"""(?:Object>\s*+queue\s*+</Object>|cluster\s[^<>]*?\bLocal(?:Up|Alloc)Procs=["'])""")
_MOST_CLASSES = 10_000
_LONGEST_NAME = 500
_COMPLETED = (
    "This is the list of completed jobs from `showq -c`. Moab soon purges that list, so it is no accounting, and it "
    "is no sample of the queue either. For jobs, import Moab's event logs (stats/events.*) or the resource manager's "
    "accounting logs. For the queue, import the output of `showq --xml`."
)
_NO_QUEUE = "This holds no queue. Import the output of `showq --xml`."


@dataclass
class _Jobs:
    number: int = 0
    # None once a job does not say.
    cores: int | None = 0

    def add(self, cores: int | None) -> None:
        self.number += 1
        self.cores = None if cores is None or self.cores is None else self.cores + cores


@dataclass
class _Listing:
    """One `queue` element. That is a state, such as eligible: what others call a queue is a Class."""

    announced: int | None
    listed: _Jobs = field(default_factory=_Jobs)
    classes: dict[str, _Jobs] = field(default_factory=dict[str, _Jobs])

    def add(self, job: Element) -> None:
        cores, name = count(job.get("ReqProcs")), job.get("Class", "").strip()
        self.listed.add(cores)
        if 0 < len(name) <= _LONGEST_NAME and (name in self.classes or len(self.classes) < _MOST_CLASSES):
            self.classes.setdefault(name, _Jobs()).add(cores)

    def is_complete(self) -> bool:
        return self.listed.number == self.announced

    def is_classified(self) -> bool:
        return self.is_complete() and sum(jobs.number for jobs in self.classes.values()) == self.announced


@dataclass
class _Document:
    line: int = 1
    # Whether its root is still open. One saved without a root never is.
    unfinished: bool = False
    cluster: Element | None = None
    listings: dict[str, _Listing] = field(default_factory=dict[str, _Listing])
    current: _Listing | None = None
    # Whether a loss in it has been reported already.
    damaged: bool = False


def recognises(head: str) -> bool:
    return bool(_OWN_TAG.search(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    useful = completed = False
    for found in _documents(text):
        if isinstance(found, SetAside):
            useful = True
            yield found
        elif "completed" in found.listings:
            completed = True
            yield Skipped("list of completed jobs")
        else:
            for record in _records(found, hints):
                useful = True
                yield record
    if not useful:
        raise Problem(Code.BAD_INPUT, _COMPLETED if completed else _NO_QUEUE)


def _documents(text: TextIO) -> Iterator[_Document | SetAside]:
    document = _Document()
    for part in outline(text, ("cluster", "job"), ("queue",)):
        match part:
            case Lost():
                document.damaged = True
                yield set_aside(part)
            case Opened(tag="queue"):
                document.current = _Listing(count(part.attributes.get("count")))
                if (option := part.attributes.get("option")) in ("active", "eligible", "completed"):
                    document.listings[option] = document.current
            case Closed(tag="queue"):
                document.current = None
            case Whole() if part.element.tag == "job":
                if document.current:
                    document.current.add(part.element)
            case Whole():
                if document.cluster is not None or document.listings:
                    yield document
                    document = _Document()
                document.line, document.cluster = part.line, part.element
            case Opened():
                yield document
                document = _Document(part.line, unfinished=True)
            case Closed():
                document.unfinished = False
                yield document
                document = _Document(part.line)
    yield document


def _records(document: _Document, hints: Hints) -> Iterator[Record]:
    cluster, active, eligible = document.cluster, document.listings.get("active"), document.listings.get("eligible")
    if cluster is None and not document.listings:
        return
    if cluster is None or document.unfinished or document.current or not (active and eligible):
        if not document.damaged:
            yield SetAside(document.line, "this is only part of the queue; save all the output of plain `showq --xml`")
        return
    time = cluster.get("time")
    if (at := hints.at if time is None else instant(time)) is None:
        yield SetAside(document.line, f"the queue has the impossible time {quoted(time)}")
        return
    total = count(cluster.get("LocalUpProcs"))
    whole_cluster = QueueState(
        running_jobs=active.announced,
        waiting_jobs=eligible.announced,
        allocated_cores=count(cluster.get("LocalAllocProcs")),
        pending_cores=eligible.listed.cores if eligible.is_complete() else None,
        total_cores=total,
    )
    yield Gauges("showq", at, (whole_cluster, *_classes(active, eligible)))
    if total is not None:
        # It counts the nodes that are configured, and not their processors.
        configured, up = count(cluster.get("LocalConfigNodes")), count(cluster.get("LocalUpNodes"))
        yield Size(at, total, down_cores=0 if configured and configured == up else None)


def _classes(active: _Listing, eligible: _Listing) -> Iterator[QueueState]:
    if not (active.is_classified() and eligible.is_classified()):
        return
    for name in sorted({*active.classes, *eligible.classes}):
        running, waiting = active.classes.get(name, _Jobs()), eligible.classes.get(name, _Jobs())
        yield QueueState(
            name,
            running_jobs=running.number,
            waiting_jobs=waiting.number,
            allocated_cores=running.cores,
            pending_cores=waiting.cores,
        )
