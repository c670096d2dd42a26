"""Follows each job from event to event, and makes its runs.

The store never takes a run back: it only prefers a better copy. So a run is given as soon as it stops, whatever may
follow, and a later event corrects it with a copy that wins. That is why a log reads the same whole and in pieces.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from ...model.enums import Result
from ...model.records import Run
from ...model.time.clock import DAY, HOUR
from .event_mapping import Details, Event
from .event_runs import Attempt, as_stored, correction

# The first copy of a run is an Attempt. One that corrects an earlier copy is a Run.
Copy = Attempt | Run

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
_QUEUED = {"idle", "hold", "userhold", "systemhold", "batchhold", "deferred", "notqueued"}
_LEAST_SWEPT = 1_000


class Job(Struct, array_like=True):
    """Stored carries hold these fields by position."""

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
    # In the present attempt: since when it is suspended, or 0; and for how long it was before that, if it ever was.
    suspended_at: int = 0
    suspended_ms: int | None = None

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
        closing = self.closing
        if not closing:
            return False
        is_final = closing.result == Result.CANCELLED and closing.started_at is None
        return now - self.stopped_at > (HOUR if is_final else DAY)


class Jobs:
    def __init__(self, now: int, jobs: list[Job]) -> None:
        # The latest time in the log.
        self.now = now
        self._jobs = {(job.job_id, job.submitted_at): job for job in jobs}
        self._sweep_at = _LEAST_SWEPT

    def remembered(self) -> list[Job]:
        self._jobs = {key: job for key, job in self._jobs.items() if not job.is_forgotten(self.now)}
        self._sweep_at = max(2 * len(self._jobs), _LEAST_SWEPT)
        return list(self._jobs.values())

    def unfinished(self) -> Iterator[Copy]:
        return (_unfinished(job, self.now) for job in self._jobs.values() if job.is_shown)

    def abandon(self, job_id: str, submitted_at: int) -> Iterator[Copy]:
        """Stop counting a job whose end cannot be read."""
        job = self._jobs.pop((job_id, submitted_at), None)
        if job and job.is_shown:
            yield _unfinished(job, self.now)

    def retract(self, event: Event) -> Iterator[Copy]:
        """Undo an array's parent whose earlier events did not show what it is."""
        job = self._jobs.pop((event.job_id, event.submitted_at), None)
        # Whether a forgotten job is still here depends on when the last sweep was.
        if job and not job.is_forgotten(self.now):
            yield Attempt(job.job_id, job.submitted_at, job.details, Result.UNKNOWN, 0, event.at, event.at, jobs=0)

    def take(self, event: Event) -> Iterator[Copy]:
        if len(self._jobs) >= self._sweep_at:
            self.remembered()
        key = event.job_id, event.submitted_at
        job = self._jobs.get(key)
        if job is None or (job.stopped and job.is_forgotten(self.now)):
            job = Job(event.job_id, event.submitted_at, event.details)
        elif event.name != "JOBEND" and event.at < _second(max(job.started_at, job.stopped_at)):
            # Day files that were joined by name are not in order of time.
            if event.name in STOPS:
                yield from _advance(Job(event.job_id, event.submitted_at, event.details), event)
            return
        if event.name not in STOPS and event.state in _FINISHED:
            return
        started_at, details = job.started_at, job.details
        yield from _advance(job, event)
        if event.name == "JOBEND":
            self._jobs.pop(key, None)
            return
        self._jobs[key] = job
        if job.started_at == started_at and job.details != details:
            job.revised_at = max(job.revised_at, self.now, job.stopped_at + 1) + 1


def _advance(job: Job, event: Event) -> Iterator[Copy]:
    is_queued = event.state in _QUEUED and event.name not in ("JOBSTART", "JOBEND")
    closing = job.stopped and job.closing
    if closing:
        if not is_queued and _starts_again(job, event):
            job.stopped = correction(closing, closing._replace(result=Result.REQUEUED))
            yield job.stopped
            _wait(job)
        elif event.name != "JOBEND" and event.name not in _CLOSINGS:
            return
    elif job.started_at and event.name == "JOBSTART" and _starts_again(job, event):
        # Only the moved start of a checkpointed job tells how long the attempt lasted.
        start = event.start or event.at
        lasted = start - (event.written_start or start) - job.ran_ms
        yield _requeue(job, min(job.started_at + lasted, start) if lasted > 0 else start, None)
    elif job.started_at and is_queued and event.name not in _REQUEUES:
        yield _requeue(job, event.at, None)

    _undo_requeue(job, event)
    # A job that is back in the queue may still show its last start.
    if not is_queued or (event.name in _REQUEUES and not job.stopped):
        _place_start(job, event)
    _follow_suspension(job, event)
    job.details = _updated(job.details, event.details)
    if event.name == "JOBEND" or event.name in _CLOSINGS:
        yield _close(job, event)
    elif event.name in _REQUEUES and job.started_at and event.state != "suspended":
        yield _requeue(job, event.at, _cpu_us(job, event))
    job.is_queued = not job.started_at and (is_queued or job.is_queued)


def _updated(known: Details, given: Details) -> Details:
    if given is known:
        return known
    values = astuple(given)
    if None not in values:
        return given
    return Details(*[old if new is None else new for old, new in zip(astuple(known), values, strict=True)])


def _starts_again(job: Job, event: Event) -> bool:
    if event.name == "JOBSTART":
        return not job.started_at or (event.start or event.at) > job.started_at
    return _second(job.stopped_at) < event.start < _end(event)


def _end(event: Event) -> int:
    has_finished = event.name == "JOBEND" or (event.name in _CLOSINGS and event.state in _FINISHED)
    return (has_finished and event.completed_at) or event.at


def _place_start(job: Job, event: Event) -> None:
    start, stopped = event.start, job.stopped
    if stopped and job.closing:
        return
    if job.started_at:
        # The resource manager may correct a start. Moving it back is believed only of a first attempt's end.
        if start > job.started_at or (start and not stopped and event.name == "JOBEND"):
            job.started_at, job.written_start = start, event.written_start
        return
    floor = _second(job.stopped_at)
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
            _reopen(job, stopped)
            return
        else:
            start += job.ran_ms
    if start:
        job.started_at, job.written_start = max(start, floor), event.written_start or start


def _reopen(job: Job, stopped: Run) -> None:
    job.started_at, job.suspended_ms = stopped.started_at or 0, stopped.suspended_ms
    job.details = replace(job.details, hosts=stopped.hosts, slots_through=stopped.slots_through)


def _undo_requeue(job: Job, event: Event) -> None:
    """Moab logs a suspension as it logs a requeue, with the job still running. Only a later event tells."""
    stopped = job.stopped
    if not stopped or job.started_at or job.closing or job.is_queued:
        return
    is_same_start = event.start and event.start in (stopped.started_at, job.written_start)
    if is_same_start and (event.name == "JOBRESUME" or event.state == "suspended"):
        _reopen(job, stopped)
        job.suspended_at = job.stopped_at
        job.ran_ms -= stopped.wall_ms or 0


def _follow_suspension(job: Job, event: Event) -> None:
    """Time is left out only up to an event that shows the job suspended, or resumes it. Not every site logs that."""
    is_suspended = event.state == "suspended"
    if job.started_at and (is_suspended or (job.suspended_at and event.name == "JOBRESUME")):
        job.suspended_ms = (job.suspended_ms or 0) + max(event.at - (job.suspended_at or event.at), 0)
    job.suspended_at = event.at if job.started_at and is_suspended and event.name != "JOBRESUME" else 0


def _close(job: Job, event: Event) -> Copy:
    exit_code = event.exit_code if event.name == "JOBEND" and job.started_at else None
    is_cancelled = job.closing and job.closing.result == Result.CANCELLED
    result = Result.CANCELLED if is_cancelled else _CLOSINGS.get(event.name) or _result_of(event.state, exit_code)
    end = max(_end(event), _second(job.stopped_at))
    attempt = _ended(job, result, end, exit_code, _cpu_us(job, event))
    # After its JOBEND a job is forgotten, so its stop matters only if it may correct an earlier one.
    return attempt if event.name == "JOBEND" and not job.stopped else _stop(job, attempt)


def _result_of(state: str, exit_code: int | None) -> Result:
    result = _FINISHED.get(state, Result.UNKNOWN)
    return Result.FAILED if exit_code and result in (Result.COMPLETED, Result.UNKNOWN) else result


def _requeue(job: Job, end: int, cpu_us: int | None) -> Copy:
    copy = _stop(job, _ended(job, Result.REQUEUED, end, None, cpu_us))
    _wait(job)
    return copy


def _wait(job: Job) -> None:
    job.ran_ms += (job.stopped and job.stopped.wall_ms) or 0
    job.started_at, job.suspended_at, job.suspended_ms = 0, 0, None
    job.details = replace(job.details, hosts=None, slots_through=None)


def _ended(job: Job, result: Result, end: int, exit_code: int | None, cpu_us: int | None) -> Attempt:
    attempt = Attempt(job.job_id, job.submitted_at, job.details, result, job.started_at, end, end, exit_code, cpu_us)
    if job.suspended_ms is not None:
        attempt.suspended_ms = min(job.suspended_ms, max(end - job.started_at, 0))
    return attempt


def _stop(job: Job, attempt: Attempt) -> Copy:
    before, run = job.stopped, as_stored(attempt)
    if before and before.attempt == run.attempt:
        job.stopped = correction(before, run)
        return job.stopped
    job.stopped = run
    return attempt


def _cpu_us(job: Job, event: Event) -> int | None:
    """Where the start is moved back, the CPU time may hold that of earlier attempts too."""
    return event.cpu_us if 0 < job.started_at <= (event.written_start or job.written_start) else None


def _unfinished(job: Job, now: int) -> Attempt:
    start, seen_at = job.started_at, max(now, job.revised_at)
    if not start:
        return Attempt(job.job_id, job.submitted_at, job.details, Result.WAITING, 0, now, seen_at=seen_at)
    attempt = Attempt(job.job_id, job.submitted_at, job.details, Result.RUNNING, start, max(now, start))
    if job.suspended_ms is not None:
        attempt = _less_suspension(job, attempt, job.suspended_ms)
    # The store drops a running attempt unless it starts after the last one's end.
    shown_start = max(attempt.start, job.stopped_at + 1)
    return replace(attempt, delay_ms=shown_start - attempt.start, seen_at=max(seen_at, shown_start))


def _less_suspension(job: Job, running: Attempt, suspended_ms: int) -> Attempt:
    start = running.start
    if job.stopped and job.stopped.started_at == start:
        # It was taken for requeued, and no running copy beats that one. What it ran since stands apart until it stops.
        start, suspended_ms = job.stopped_at + suspended_ms - (job.stopped.suspended_ms or 0), 0
    until = max(running.until, start)
    if job.suspended_at:
        suspended_ms += until - job.suspended_at
    return replace(running, start=start, until=until, suspended_ms=min(suspended_ms, until - start))


def _second(at: int) -> int:
    return at - at % 1000
