"""Follows each job from event to event, and makes its runs.

The store never takes a run back: it only prefers a better copy. So a run is given as soon as it stops, whatever may
follow, and a later event corrects it with a copy that wins. That is why a log reads the same whole and in pieces.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from ...model.enums import Origin, Result
from ...model.merging import one_run, worth_keeping
from ...model.records import Run, job_key
from ...model.time.clock import DAY, HOUR
from .event_payload import Details, Payload

# Each of these ends a job, unless a JOBEND or another start follows.
_CLOSINGS = {"JOBCANCEL": Result.CANCELLED, "JOBFAILURE": Result.FAILED, "JOBREJECT": Result.FAILED}
_REQUEUES = {"JOBPREEMPT", "JOBREQUEUE"}
STOPS = {"JOBEND", *_CLOSINGS, *_REQUEUES}

_FINISHED = {
    "completed": Result.COMPLETED,
    "removed": Result.CANCELLED,
    "vacated": Result.FAILED,
    "notrun": Result.FAILED,
    "lost": Result.NODE_FAILURE,
}
QUEUED = {"idle", "hold", "userhold", "systemhold", "batchhold", "deferred", "notqueued"}
_LEAST_SWEPT = 1_000


class Event(NamedTuple):
    name: str
    at: int
    job_id: str
    payload: Payload

    @property
    def state(self) -> str:
        return (self.payload.details.state or "").lower()

    @property
    def start(self) -> int:
        """A checkpointed job's start is moved back by the time already run, to before its dispatch."""
        return self.payload.started_at and max(self.payload.started_at, self.payload.dispatched_at)

    @property
    def end(self) -> int:
        """Until a job has finished, its completion field holds the current time."""
        is_finished = self.name == "JOBEND" or (self.name in _CLOSINGS and self.state in _FINISHED)
        return (is_finished and self.payload.completed_at) or self.at


class Job(Struct, array_like=True):
    job_id: str
    submitted_at: int
    details: Details
    # Of the present attempt, or 0 while it waits.
    started_at: int = 0
    # The start as the log gives it, where that is earlier.
    written_start: int = 0
    ran_ms: int = 0
    # Its last run that stopped.
    stopped: Run | None = None
    # Whether it has been seen in the queue since.
    is_queued: bool = False
    # Just after its details last changed, so that the new ones beat a copy that was seen in the same second.
    revised_at: int = 0

    @property
    def closing(self) -> Run | None:
        return self.stopped if self.stopped and self.stopped.result != Result.REQUEUED else None

    @property
    def is_shown(self) -> bool:
        """Whether it has an unfinished run to give. The store keeps no waiting run beside one that stopped."""
        return not self.closing and bool(self.started_at or not self.stopped)

    @property
    def stopped_at(self) -> int:
        return (self.stopped and self.stopped.ended_at) or 0

    def is_forgotten(self, now: int) -> bool:
        """Whether a closed job has waited long enough for a JOBEND, or another start, that may never come."""
        if not (closing := self.closing):
            return False
        is_final = closing.result == Result.CANCELLED and closing.started_at is None
        return now - self.stopped_at > (HOUR if is_final else DAY)


class Jobs:
    def __init__(self, now: int, jobs: list[Job]) -> None:
        # The latest time in the log.
        self.now = now
        self._jobs = {job_key(job.job_id, job.submitted_at): job for job in jobs}
        self._sweep_at = _LEAST_SWEPT

    def __contains__(self, key: str) -> bool:
        return key in self._jobs

    def remembered(self) -> list[Job]:
        self._jobs = {key: job for key, job in self._jobs.items() if not job.is_forgotten(self.now)}
        self._sweep_at = max(2 * len(self._jobs), _LEAST_SWEPT)
        return list(self._jobs.values())

    def unfinished(self) -> Iterator[Run]:
        return (_unfinished(job, self.now) for job in self._jobs.values() if job.is_shown)

    def abandon(self, key: str) -> Iterator[Run]:
        """Stop counting a job whose end cannot be read."""
        if (job := self._jobs.pop(key, None)) and job.is_shown:
            yield _unfinished(job, self.now)

    def retract(self, event: Event) -> Iterator[Run]:
        """Undo an array's parent whose earlier events did not show what it is."""
        job = self._jobs.pop(job_key(event.job_id, event.payload.submitted_at), None)
        # Whether a forgotten job is still here depends on when the last sweep was.
        if job and not job.is_forgotten(self.now):
            job.started_at = 0
            yield _run(job, Result.UNKNOWN, event.at)._replace(ended_at=event.at, jobs=0)

    def take(self, event: Event) -> Iterator[Run]:
        if len(self._jobs) >= self._sweep_at:
            self.remembered()
        key = job_key(event.job_id, event.payload.submitted_at)
        fresh = Job(event.job_id, event.payload.submitted_at, event.payload.details)
        job = self._jobs.get(key)
        if job and job.is_forgotten(self.now):
            job = None
        if job and event.at < _second(max(job.started_at, job.stopped_at)) and event.name != "JOBEND":
            # Day files that were joined by name are not in order of time.
            if event.name in STOPS:
                yield from _advance(fresh, event)
        elif event.name in STOPS or event.state not in _FINISHED:
            job = self._jobs[key] = job or fresh
            started_at, details = job.started_at, job.details
            yield from _advance(job, event)
            if job.started_at == started_at and job.details != details:
                job.revised_at = max(job.revised_at, self.now, job.stopped_at + 1) + 1
            if event.name == "JOBEND":
                del self._jobs[key]


def _advance(job: Job, event: Event) -> Iterator[Run]:
    is_queued = event.state in QUEUED and event.name not in ("JOBSTART", "JOBEND")
    if closing := job.closing:
        if not is_queued and _starts_again(job, event):
            yield _record(job, closing._replace(result=Result.REQUEUED))
            _wait(job)
        elif event.name != "JOBEND" and event.name not in _CLOSINGS:
            return
    elif job.started_at and event.name == "JOBSTART" and _starts_again(job, event):
        # Only the moved start of a checkpointed job tells how long the attempt lasted.
        start = event.start or event.at
        lasted = start - (event.payload.started_at or start) - job.ran_ms
        yield _requeue(job, min(job.started_at + lasted, start) if lasted > 0 else start, None)
    elif job.started_at and is_queued and event.name not in _REQUEUES:
        yield _requeue(job, event.at, None)

    # A job that is back in the queue may still show its last start.
    if not is_queued or (event.name in _REQUEUES and not job.stopped):
        _place_start(job, event)
    job.details = Details._make(
        old if new is None else new for old, new in zip(job.details, event.payload.details, strict=True)
    )
    if event.name == "JOBEND" or event.name in _CLOSINGS:
        yield _close(job, event)
    elif event.name in _REQUEUES and job.started_at and event.state != "suspended":
        yield _requeue(job, event.at, _cpu_us(job, event))
    job.is_queued = not job.started_at and (is_queued or job.is_queued)


def _starts_again(job: Job, event: Event) -> bool:
    if event.name == "JOBSTART":
        return not job.started_at or (event.start or event.at) > job.started_at
    return _second(job.stopped_at) < event.start < event.end


def _place_start(job: Job, event: Event) -> None:
    start, stopped, floor = event.start, job.stopped, _second(job.stopped_at)
    if job.closing:
        return
    if job.started_at:
        # The resource manager may correct a start. Moving it back is believed only of a first attempt's end.
        if start > job.started_at or (start and not stopped and event.name == "JOBEND"):
            job.started_at, job.written_start = start, event.payload.started_at
        return
    if event.name == "JOBSTART":
        # The dispatch time does not always show a moved start. Then it lies about the time already run in the past.
        if not start or start < floor or 0 < job.ran_ms < 2 * (event.at - start):
            start = event.at
    elif start and stopped and start < floor:
        is_same = start in (stopped.started_at, job.written_start)
        if event.name == "JOBRESUME":
            start = event.at
        elif is_same and (job.is_queued or event.name not in STOPS or event.name in _REQUEUES):
            return
        elif is_same:
            # The preemption was the end of the job.
            job.started_at = stopped.started_at or 0
            job.details = job.details._replace(hosts=stopped.hosts, slots_through=stopped.slots_through)
            return
        else:
            start += job.ran_ms
    if start:
        job.started_at, job.written_start = max(start, floor), event.payload.started_at or start


def _close(job: Job, event: Event) -> Run:
    exit_code = event.payload.exit_code if event.name == "JOBEND" and job.started_at else None
    is_cancelled = job.closing and job.closing.result == Result.CANCELLED
    result = Result.CANCELLED if is_cancelled else _CLOSINGS.get(event.name) or result_of(event.state, exit_code)
    end = max(event.end, _second(job.stopped_at))
    return _record(job, _run(job, result, end)._replace(ended_at=end, exit_code=exit_code, cpu_us=_cpu_us(job, event)))


def result_of(state: str, exit_code: int | None) -> Result:
    result = _FINISHED.get(state, Result.UNKNOWN)
    return Result.FAILED if exit_code and result in (Result.COMPLETED, Result.UNKNOWN) else result


def _requeue(job: Job, end: int, cpu_us: int | None) -> Run:
    run = _record(job, _run(job, Result.REQUEUED, end)._replace(ended_at=end, cpu_us=cpu_us))
    _wait(job)
    return run


def _wait(job: Job) -> None:
    job.ran_ms += (job.stopped and job.stopped.wall_ms) or 0
    job.started_at = 0
    job.details = job.details._replace(hosts=None, slots_through=None)


def _record(job: Job, run: Run) -> Run:
    """Note a run's stop. If it corrects one that the store would prefer, it ends a millisecond later, and so wins."""
    if (before := job.stopped) and before.attempt == run.attempt:
        if one_run(worth_keeping([before, run])[0]) != one_run([run, before]):
            run = run._replace(ended_at=job.stopped_at + 1)
        run = one_run([run, before])
    job.stopped = run
    return run


def _cpu_us(job: Job, event: Event) -> int | None:
    """Where the start is moved back, the CPU time may hold that of earlier attempts too."""
    return event.payload.cpu_us if 0 < job.started_at <= (event.payload.started_at or job.written_start) else None


def _unfinished(job: Job, now: int) -> Run:
    if not job.started_at:
        return _run(job, Result.WAITING, now)._replace(seen_at=max(now, job.revised_at))
    # The store drops a running attempt unless it starts after the last one's end.
    started_at = max(job.started_at, job.stopped_at + 1)
    run = _run(job, Result.RUNNING, max(now, job.started_at))
    return run._replace(started_at=started_at, seen_at=max(now, started_at, job.revised_at))


def _run(job: Job, result: Result, until: int) -> Run:
    details, start, submitted_at = job.details, job.started_at, job.submitted_at or None
    wall_ms = until - start if start else 0
    run = Run(
        origin=Origin.MOAB_EVENTS,
        key=job_key(job.job_id, submitted_at),
        attempt=start,
        job_id=job.job_id,
        result=result,
        submitted_at=submitted_at,
        time_limit_ms=details.time_limit_ms,
        user_name=details.user_name,
        group_name=details.group_name,
        account=details.account,
        queue=details.queue,
        qos=details.qos,
        native_state=details.state,
        requested_cores=details.requested_cores,
        wall_ms=wall_ms,
        memory_mib_ms=details.memory_mib and details.memory_mib * wall_ms,
    )
    if not start:
        return run._replace(core_ms=0, node_ms=0)
    nodes = len(details.hosts) if details.hosts else None
    return run._replace(
        started_at=start,
        wait_ms=start - submitted_at if submitted_at and submitted_at <= start else None,
        cores=details.cores,
        nodes=nodes,
        hosts=details.hosts,
        slots_through=details.slots_through,
        core_ms=details.cores and details.cores * wall_ms,
        node_ms=nodes and nodes * wall_ms,
    )


def _second(at: int) -> int:
    return at - at % 1000
