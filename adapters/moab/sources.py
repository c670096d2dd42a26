"""The commands that are run on a Moab cluster."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple, TextIO
from zoneinfo import ZoneInfo

from msgspec import Struct, convert, to_builtins

from ...model.errors import Code, Problem, quoted
from ...model.records import Figure, Record, SetAside
from ...model.samples import Size
from ...model.schedulers import Scheduler
from ...model.settings.declared import ClusterSettings
from ...model.time import clock
from ..collect.commands import run
from ..format import Hints
from ..source import Checkpoint, Heading, Item, Poll, Source
from . import nodes, profile, queue, statistics
from .credentials import CREDENTIAL_TYPES
from .elements import is_client_error

# Times here are in seconds, as Moab takes them.
_HOUR = 3600
_DAY = 24 * _HOUR
_LONGEST_WAIT = 30 * _DAY
# Moab's clock may be behind ours, and it books a slot's last iteration after the slot's end.
_OVERLAP = 300
# Moab reads a time before about 1980 as an offset from now.
_EARLIEST = date(1981, 1, 1)
# The list of nodes is long, and what is configured seldom changes.
_NODES_EVERY = 900


def sources(settings: ClusterSettings) -> list[Source]:
    if not settings.commands:
        return []
    return [
        Source("showq", _queue),
        Source("showstats", _statistics, least_seconds=900),
        *(Source(f"profile-{kind}", partial(_profiles, kind), least_seconds=600) for kind in CREDENTIAL_TYPES),
    ]


class _Configured(Struct):
    """What `mdiag -n` last said."""

    asked_at: int = 0
    cores: int | None = None


def _queue(poll: Poll) -> Iterator[Item]:
    """showq says how many processors are up, and only `mdiag -n` how many there are."""
    configured, now = convert(poll.state or {}, _Configured), poll.hints.at // 1000
    for item in _sample("showq", queue.read, poll):
        if not isinstance(item, Size) or item.cores is None or item.down_cores is not None:
            yield item
            continue
        if is_due := abs(now - configured.asked_at) >= _NODES_EVERY:
            configured = _Configured(now, _configured_cores(poll, item.cores))
        if configured.cores is not None and configured.cores >= item.cores:
            item = item._replace(down_cores=configured.cores - item.cores)
        yield item
        if is_due:
            yield Checkpoint(to_builtins(configured))


def _configured_cores(poll: Poll, up: int) -> int | None:
    """None if mdiag fails, which must not cost the sample; or if it counts other nodes as up than showq does."""
    with suppress(Problem), run(poll, ["mdiag", "-n", "--xml"]) as output:
        output.check()
        for size in nodes.read(output.text, poll.hints):
            if isinstance(size, Size) and size.cores == up:
                return up + (size.down_cores or 0)
    return None


def _statistics(poll: Poll) -> Iterator[Item]:
    """Its size would take the place of showq's, which has the down cores too."""
    return (item for item in _sample("showstats", statistics.read, poll) if not isinstance(item, Size))


def _sample(program: str, read: Callable[[TextIO, Hints], Iterator[Record]], poll: Poll) -> Iterator[Item]:
    with run(poll, [program, "--xml"]) as output:
        output.check()
        yield Heading(f"{program} --xml", Scheduler.MOAB)
        yield from read(output.text, replace(poll.hints, at=poll.now()))


class _Review(Struct):
    """Part of one month that is to be read again."""

    first: int
    last: int
    due: int
    tries: int = 0


class _Progress(Struct):
    """All from `since` up to `until` has been read once.

    When Moab cannot read its database, it reports success and leaves credentials or days out. So everything is read
    again a day later. A doubtful reply is read again after an hour, then at doubling waits, until one is sound.
    """

    since: int
    until: int
    # By month, which keeps them few.
    reviews: dict[str, _Review] = {}

    def review_later(self, month: str, first: int, last: int, due: int) -> None:
        review = self.reviews.setdefault(month, _Review(first, last, due))
        review.first, review.last = min(review.first, first), max(review.last, last)
        if not review.tries:
            review.due = min(review.due, due)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(to_builtins(self))


class _Reply(NamedTuple):
    # It held figures, and nothing was set aside.
    sound: bool
    # The start of its last slot with data.
    newest: int | None


def _profiles(kind: str, poll: Poll) -> Iterator[Item]:
    zone, now = poll.hints.zone, poll.hints.at // 1000
    progress, wanted = _resumed(poll)
    if wanted > now:
        return

    def first_reading(first: int, last: int) -> Generator[Item, None, _Reply]:
        reply = yield from _query(kind, first, last, poll)
        progress.review_later(f"{_day(first, zone):%Y-%m}", first, last, now + (_DAY if reply.sound else _HOUR))
        return reply

    caught_up = False
    while not caught_up and not poll.stopping.is_set():
        first = min(progress.until, now)
        last = min(_month(first, zone).stop - 1, now)
        reply = yield from first_reading(first, last)
        progress.until, caught_up = last + 1, last == now
        if caught_up:
            # Moab rounds a time down to its slot's start, so the slot that is open now is read again.
            progress.until = max(progress.since, min(max(reply.newest or now, first), now - _OVERLAP))
        yield progress.checkpoint()

    # Backwards, so that what has been read stays in one piece.
    while wanted < progress.since and not poll.stopping.is_set():
        first = max(_month(progress.since - 1, zone).start, wanted)
        yield from first_reading(first, progress.since - 1)
        progress.since = first
        yield progress.checkpoint()

    for month, review in list(progress.reviews.items()):
        if review.due <= now and not poll.stopping.is_set():
            review.tries += 1
            review.due = now + min(_HOUR << review.tries, _LONGEST_WAIT)
            # Put off first, so that a month whose query fails does not hold up the others.
            yield progress.checkpoint()
            if (yield from _query(kind, review.first, review.last, poll)).sound:
                del progress.reviews[month]
            yield progress.checkpoint()


def _resumed(poll: Poll) -> tuple[_Progress, int]:
    """What has been read, and from when the settings want profiles."""
    zone, day = poll.hints.zone, poll.settings.backfill_since
    wanted = _midnight(max(day or _day(poll.hints.at // 1000, zone) - timedelta(days=365), _EARLIEST), zone)
    if poll.state is None:
        return _Progress(wanted, wanted), wanted
    progress = convert(poll.state, _Progress)
    if day is None:
        return progress, progress.since
    # A later day is the way past a month that Moab cannot give.
    progress.since, progress.until = max(progress.since, wanted), max(progress.until, wanted)
    progress.reviews = {month: review for month, review in progress.reviews.items() if review.last >= wanted}
    return progress, wanted


def _query(kind: str, first: int, last: int, poll: Poll) -> Generator[Item, None, _Reply]:
    limit = poll.settings.timeout_seconds
    timeout = f"--timeout={limit // _HOUR:02}:{limit // 60 % 60:02}:{limit % 60:02}"
    name, span = f"mcredctl -q profile {kind}", f"time:{first},{last}"
    with run(poll, [*name.split(), "--format=xml", timeout, "-o", span]) as output:
        output.check()
        yield Heading(name, Scheduler.MOAB, has_usage=True)
        complained, newest = is_client_error(output.errors), None
        if not output.head.strip():
            if complained:
                error = quoted(output.errors.strip(), 200)
                raise Problem(Code.SOURCE_FAILED, f"`{name}` gave only the error {error}. Run it by hand to see why.")
            return _Reply(False, None)
        for record in profile.read(output.text, poll.hints, asked_for_a_type=True):
            if isinstance(record, Figure):
                newest = max(newest or 0, record.starts_at // 1000)
            complained = complained or isinstance(record, SetAside)
            yield record
    return _Reply(newest is not None and not complained, newest)


def _day(at: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(at, zone).date()


def _midnight(day: date, zone: ZoneInfo) -> int:
    return clock.midnight(day, zone) // 1000


def _month(at: int, zone: ZoneInfo) -> range:
    first = _day(at, zone).replace(day=1)
    return range(_midnight(first, zone), _midnight((first + timedelta(days=31)).replace(day=1), zone))
