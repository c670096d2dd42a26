"""The profile that Moab would have made of some runs, for the demo and for tests."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from xml.sax.saxutils import quoteattr

from ...adapters.moab.credentials import CREDENTIAL_TYPES
from ...adapters.moab.series import compress
from ...model.enums import Result
from ...model.records import Run

_POLL_SECONDS = 30
_HOUR_MS = 3_600_000

# The series that are booked at one moment, and how Moab prints them.
_BOOKED = {
    **dict.fromkeys(("TJC", "TNJC", "TQT", "MQT", "TSubmitJC", "TStartJC", "TStartQT"), "{:.0f}".format),
    **dict.fromkeys(("TET", "TRT", "TPSE", "TPSR", "TXF", "MXF", "TJA", "TSubmitPH"), "{:.2f}".format),
}


def profile_xml(
    runs: Sequence[Run], credential: str, since: int, until: int, cores: int, slot_seconds: int = 3600
) -> Iterator[str]:
    """The document in pieces, for one type of credential, on a cluster of `cores` that recorded every slot.

    As in Moab, a run with no name of that type is left out, and one that never started is only submitted and queued.
    """
    starts = range(since, until, slot_seconds * 1000)
    by_name: defaultdict[str, _Profile] = defaultdict(lambda: _Profile(starts))
    field = CREDENTIAL_TYPES[credential].field
    for run in runs if starts else ():
        if name := getattr(run, field):
            by_name[name].add(run)

    count, iterations = len(starts), max(1, slot_seconds // _POLL_SECONDS)
    shared = {
        "Count": count,
        "MaxCount": count,
        "SpecDuration": slot_seconds,
        "StartTime": f"{since // 1000},{since // 1000 + (count - 1) * slot_seconds}",
        "Duration": compress([(str(slot_seconds), count)]),
        "IC": compress([(str(iterations), count)]),
        "TPC": compress([(str(cores * iterations), count)]),
    }
    yield "<Data>"
    for name, profile in sorted(by_name.items()):
        attributes = " ".join(f'{key}="{text}"' for key, text in sorted((shared | profile.series(iterations)).items()))
        yield f"<{credential} ID={quoteattr(name)}><Profile {attributes}></Profile></{credential}>"
    yield "</Data>\n"


class _Profile:
    def __init__(self, starts: range) -> None:
        self._since, self._until, self._slot_ms = starts.start, starts[-1] + starts.step, starts.step
        self._count = len(starts)
        self._booked: dict[str, defaultdict[int, float]] = {name: defaultdict(float) for name in _BOOKED}
        # Each holds the change from the slot before, so a long run costs no more than a short one.
        self._core_ms, self._cpu_us, self._queued = ([0] * (self._count + 1) for _ in range(3))

    def add(self, run: Run) -> None:
        last = run.ended_at if run.ended_at is not None else run.seen_at
        cores, limit_ms = run.cores or run.requested_cores or 1, run.time_limit_ms or 0
        requeued = run.result is Result.REQUEUED
        if run.submitted_at is not None:
            self._queue(run.submitted_at, run.started_at or last or self._until)
            if not requeued:
                self._book(run.submitted_at, TSubmitJC=1, TSubmitPH=cores * limit_ms // _HOUR_MS)
        if run.started_at is None:
            return
        wait_ms = run.wait_ms if run.wait_ms is not None else run.started_at - (run.submitted_at or run.started_at)
        self._book(run.started_at, TStartJC=1, TStartQT=wait_ms / 1000)
        run_ms = (last or run.started_at) - run.started_at
        self._spread(self._core_ms, run.started_at, run_ms, cores * run_ms)
        self._spread(self._cpu_us, run.started_at, run_ms, run.cpu_us or 0)
        if run.ended_at is not None and not requeued:
            self._complete(run.ended_at, cores, wait_ms / 1000, run_ms / 1000, limit_ms / 1000)

    def series(self, iterations: int) -> dict[str, str]:
        def accrued(changes: list[int], written: Callable[[int], str]) -> str:
            levels = groupby(accumulate(changes[: self._count]))
            return compress((written(value) if value else "0", len(list(slots))) for value, slots in levels)

        return {
            "TPSD": accrued(self._core_ms, lambda ms: f"{ms / 1e3:.2f}"),
            "TPSU": accrued(self._cpu_us, lambda us: f"{us / 1e6:.2f}"),
            "TAPC": accrued(self._core_ms, lambda ms: str(round(ms * iterations / self._slot_ms))),
            "TQJC": accrued(self._queued, str),
            **{name: compress(_sparse(self._booked[name], self._count, written)) for name, written in _BOOKED.items()},
        }

    def _slot(self, at: int) -> int:
        return (at - self._since) // self._slot_ms

    def _book(self, at: int, **amounts: float) -> None:
        slot = self._slot(at)
        if 0 <= slot < self._count:
            for name, amount in amounts.items():
                self._booked[name][slot] += amount

    def _complete(self, at: int, cores: int, wait: float, ran: float, limit: float) -> None:
        slot = self._slot(at)
        if not 0 <= slot < self._count:
            return
        expansion, accuracy = ((wait + min(ran, limit)) / limit, min(ran, limit) / limit) if limit else (0, 0)
        self._book(at, TJC=1, TNJC=cores, TET=ran, TRT=limit, TPSE=cores * ran, TPSR=cores * limit)
        self._book(at, TQT=wait, TXF=expansion, TJA=accuracy)
        for name, value in (("MQT", wait), ("MXF", expansion)):
            self._booked[name][slot] = max(self._booked[name][slot], value)

    def _queue(self, joined: int, left: int) -> None:
        """Moab counts the jobs that wait at the end of each slot."""
        _raise(self._queued, max(self._slot(joined), 0), min(self._slot(left), self._count), 1)

    def _spread(self, changes: list[int], start: int, run_ms: int, amount: int) -> None:
        since, until = max(start, self._since), min(start + run_ms, self._until)
        if since >= until:
            return
        first, last = self._slot(since), self._slot(until - 1)
        for slot in {first, last}:
            opens = self._since + slot * self._slot_ms
            overlap = min(until, opens + self._slot_ms) - max(since, opens)
            _raise(changes, slot, slot + 1, amount * overlap // run_ms)
        _raise(changes, first + 1, last, amount * self._slot_ms // run_ms)


def _raise(changes: list[int], first: int, stop: int, amount: int) -> None:
    if first < stop:
        changes[first] += amount
        changes[stop] -= amount


def _sparse(values: dict[int, float], count: int, written: Callable[[float], str]) -> Iterator[tuple[str, int]]:
    done = 0
    for slot, value in sorted(values.items()):
        yield "0", slot - done
        yield written(value) if value else "0", 1
        done = slot + 1
    yield "0", count - done
