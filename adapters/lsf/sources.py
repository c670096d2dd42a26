"""The commands that are run on an LSF cluster."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TextIO

from ...model.errors import Code, Problem
from ...model.lsf.configuration import Listing
from ...model.records import Record
from ...model.samples import Gauges
from ...model.schedulers import Scheduler
from ...model.settings.declared import ClusterSettings
from ...model.time.clock import DAY
from ..collect.commands import Output, run
from ..format import Hints
from ..source import Checkpoint, Heading, Item, Poll, Source
from . import hosts, jobs, listings, parameters, pools, queues, resources
from .rows import Damaged

_Reader = Callable[[TextIO, Hints], Iterator[Record]]

# A listing is named for its command.
_RESOURCES: dict[Listing, _Reader] = {
    Listing.BHOSTS: resources.BHOSTS.read,
    Listing.LSHOSTS: partial(resources.read_values, source=Listing.LSHOSTS),
    Listing.LSLOAD: partial(resources.read_values, source=Listing.LSLOAD),
}
_POOLS: dict[Listing, _Reader] = {Listing.POOLS_LONG: pools.POOLS.read, Listing.BSLA: pools.BSLA.read}

_UNKNOWN_OPTION = re.compile(r"^usage:|\b(?:illegal|invalid|unknown|unrecognized) option", re.IGNORECASE | re.MULTILINE)
_UNKNOWN_FIELD = re.compile(r"\b(?:not a valid|invalid) field", re.IGNORECASE)
# The wording differs between releases.
_THERE_ARE_NONE = re.compile(
    r"^(?:\w+: )?(?:there (?:is|are) )?no (?:\w+ ){0,3}(?:resource|pool|service class|sla)(?:e?s)?\b",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_INSTALLED = re.compile(r'needs a program that was not found|the program "(?:bresources|bsla)" was not found')
_SSH_WARNING = re.compile(r"^Warning: .*", re.MULTILINE)
_EMPTY_LIST = re.compile(r'"JOBS"\s*:\s*0\s*[,}]')
# With which bjobs may say that there are no jobs.
_EMPTY_STATUSES = (0, 254, 255)


def sources(settings: ClusterSettings) -> list[Source]:
    if not settings.commands:
        return []
    return [
        Source("queues", _queues),
        Source("bjobs", _jobs),
        Source("parameters", _parameters, least_seconds=600),
        Source("resources", partial(_lists, _RESOURCES), least_seconds=300),
        Source("pools", _pools, least_seconds=300),
    ]


def _queues(poll: Poll) -> Iterator[Item]:
    # Without -alloc, LSF counts tasks and not slots. It came with 9.1.3.
    with _first_known(poll, "bqueues -w -alloc", "bqueues -w") as output:
        cluster, *each = queues.states(output.text)
    # Without -X, a condensed host group is one row. OpenLava has no such groups.
    with _first_known(poll, "bhosts -w -X -alloc", "bhosts -w -X", "bhosts -w") as output:
        listed = hosts.counted(output.text)
    slots = listed.state
    reserved = slots.reserved_cores if cluster.reserved_cores is None else cluster.reserved_cores
    cluster = cluster._replace(
        total_cores=slots.total_cores, reserved_cores=reserved, blocked_cores=slots.blocked_cores
    )
    at = poll.now()
    yield Heading("bqueues and bhosts", Scheduler.LSF)
    yield Gauges("lsf", at, (cluster, *each))
    yield from listed.sizes(at)


def _jobs(poll: Poll) -> Iterator[Item]:
    """The state is when the full list of fields is tried again, which an upgrade may have made to work."""
    yield Heading("bjobs", Scheduler.LSF)
    retry_at = poll.state or 0
    for fields in (jobs.SHORT_FIELDS,) if poll.hints.at < retry_at else (jobs.FIELDS, jobs.SHORT_FIELDS):
        # Without -X, a condensed host group stands in place of its hosts.
        options = ["-X"] if fields == jobs.FIELDS else []
        with run(poll, ["bjobs", "-u", "all", "-o", fields, "-json", *options]) as output, _judged(output):
            if fields == jobs.FIELDS and (_refuses(output, _UNKNOWN_FIELD) or _refuses(output, _UNKNOWN_OPTION)):
                yield Checkpoint(poll.hints.at + DAY)
                continue
            if _refuses(output, _UNKNOWN_OPTION):
                raise Problem(
                    Code.SOURCE_FAILED,
                    "This bjobs has no -json, which came with LSF 10.1, so jobs count only once lsb.acct has them. "
                    "The other sources are not affected.",
                )
            hints = _answered(poll)
            if _has_no_jobs(output):
                yield from jobs.nothing_listed(hints.at)
            else:
                output.check()
                yield from jobs.listed(output.text, hints)
            return


def _answered(poll: Poll) -> Hints:
    return replace(poll.hints, at=poll.now())


def _has_no_jobs(output: Output) -> bool:
    """ssh and a real error give 255 too, so the words decide."""
    if output.status not in _EMPTY_STATUSES:
        return False
    if _EMPTY_LIST.search(output.head) and '"JOBID"' not in output.head:
        return not _complaint(output) or bool(jobs.NO_JOBS.search(output.errors))
    return jobs.says_none(f"{output.head}\n{output.errors}")


def _parameters(poll: Poll) -> Iterator[Item]:
    with _first_known(poll, Listing.BPARAMS_ALL, Listing.BPARAMS_LONG) as output:
        yield Heading("bparams", Scheduler.LSF)
        yield from parameters.BPARAMS.read(output.text, _answered(poll))


def _pools(poll: Poll) -> Iterator[Item]:
    for listing, read in _POOLS.items():
        try:
            yield from _lists({listing: read}, poll)
        except Problem as problem:
            if not _NOT_INSTALLED.search(problem.message):
                raise


def _lists(readers: dict[Listing, _Reader], poll: Poll) -> Iterator[Item]:
    for listing, read in readers.items():
        with run(poll, listing.split()) as output, _judged(output):
            if _refuses(output, _UNKNOWN_OPTION):
                continue
            yield Heading(listing, Scheduler.LSF)
            printed = output.head.strip()
            if _THERE_ARE_NONE.match(printed) or (not printed and _THERE_ARE_NONE.search(output.errors)):
                yield listings.empty(listing, poll.now())
                continue
            output.check()
            if printed or _complaint(output):
                yield from read(output.text, _answered(poll))
            else:
                yield listings.empty(listing, poll.now())


@contextmanager
def _first_known(poll: Poll, *commands: str) -> Generator[Output]:
    """The output of the first command whose options this LSF has."""
    for command in commands:
        with run(poll, command.split()) as output, _judged(output):
            if command == commands[-1] or not _refuses(output, _UNKNOWN_OPTION):
                output.check()
                yield output
                return


@contextmanager
def _judged(output: Output) -> Generator[None]:
    try:
        yield
    except Damaged as damage:
        raise output.unreadable(damage) from None
    except Problem as problem:
        raise output.unreadable(problem) if problem.code is Code.BAD_INPUT else problem from None


def _refuses(output: Output, words: re.Pattern[str]) -> bool:
    # ssh has such words for a bad option of its own.
    said = f"{output.errors}\n{output.head[:1000] if output.status else ''}"
    return bool(words.search(said)) and "usage: ssh" not in said


def _complaint(output: Output) -> str:
    return _SSH_WARNING.sub("", output.errors).strip()
