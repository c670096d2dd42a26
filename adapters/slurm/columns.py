"""Reads the fields of one line of sacct's parsable output."""

from collections.abc import Callable
from datetime import tzinfo
from operator import itemgetter
from typing import Any, NamedTuple

from ...model.enums import Result
from ...model.errors import quoted
from ...model.records import Run, SetAside, Skipped, job_key
from . import values
from .layout import JOB_ID, Layout
from .runs import run_of
from .states import RESULTS, state_in
from .times import Clock, Moments, Undecided
from .values import Remembered, Resources, Unreadable

# Each is the first of these columns that the layout has. What it lacks reads as empty.
IDS = ("jobid jobidraw", "jobidraw jobid", "cluster")
TIMES = ("submit", "start", "end", "elapsedraw elapsed", "suspended")
NAMES = ("jobname", "user uid", "group gid", "account", "partition", "qos")
HELD = ("alloctres", "alloccpus ncpus", "allocnodes nnodes", "allocgres")
REST = ("state", "timelimit timelimitraw", "nodelist", "reqcpus", "reqmem", "exitcode")
CPU = ("totalcpu", "usercpu", "systemcpu")
_UNFINISHED = (None, Result.WAITING, Result.RUNNING)


class Step(NamedTuple):
    job_id: str
    peak_memory_kib: int | None
    is_running: bool
    # sacct names the user on a job's own line only.
    has_user: bool


def allocation(tres: str, cpus: str, node_count: str, gres: str | None) -> Resources:
    cores, nodes, gpus, memory_kib = values.tres(tres)
    plain_cores, plain_nodes = values.count(cpus), values.count(node_count)
    if gres is not None:
        gpus = gpus or values.gres_gpus(gres)
    return Resources(plain_cores or cores or plain_cores, nodes or plain_nodes, gpus, memory_kib)


class Columns:
    def __init__(self, layout: Layout, zone: tzinfo) -> None:
        def getter(*wanted: str) -> Callable[[list[str]], Any]:
            places = (layout.place(*names.split()) for names in wanted)
            return itemgetter(*(layout.width if place is None else place for place in places))

        self._ids, self._times, self._names = getter(*IDS), getter(*TIMES), getter(*NAMES)
        self._held, self._rest, self._cpu = getter(*HELD), getter(*REST), getter(*CPU)
        self._step, self._core_time = getter("maxrss", "state", "user"), getter("cputimeraw cputime")
        self._has = {name: layout.place(name) is not None for name in ("start", "end", "allocgres")}
        self._has_both_times = self._has["start"] and self._has["end"]
        self._has_cores = layout.place("alloccpus", "ncpus") is not None
        self._clock = Clock(zone)
        self._resources: dict[tuple[str, str, str, str], Resources] = {}
        self._durations, self._limits = Remembered(values.run_time_ms), Remembered(values.limit_ms)
        self._states, self._counts = Remembered(state_in), Remembered(values.count)
        self._requests, self._codes = Remembered(values.request), Remembered(values.exit_code)
        self._microseconds, self._sizes = Remembered(values.duration_us), Remembered(values.size_kib)

    def read(self, fields: list[str], line: int) -> tuple[str, Run | SetAside | Skipped | Step]:
        """Gives the record's cluster too. `fields` has one more than the layout, which is empty."""
        job_id, raw_id, cluster = self._ids(fields)
        if not (job_id.isdecimal() and raw_id.isdecimal()):
            if not (JOB_ID.fullmatch(job_id) and JOB_ID.fullmatch(raw_id)):
                raise Unreadable(f"{quoted(raw_id if JOB_ID.fullmatch(job_id) else job_id)} is not a job id")
            if "." in job_id and "[" not in job_id:
                peak, state, user = self._step(fields)
                return cluster, Step(job_id.partition(".")[0], self._sizes[peak], state == "RUNNING", bool(user))
        submit, start, end, elapsed, suspended = self._times(fields)
        state, limit, node_list, asked_cores, asked, code = self._rest(fields)
        state = self._states[state]
        if "[" in raw_id and state == "PENDING":
            return cluster, Skipped("waiting array tasks with no JobIDRaw")  # no later record would replace it
        wall_ms, paused_ms = self._durations[elapsed], self._durations[suspended] or 0
        try:
            moments = self._clock.moments(submit, start, end, None if wall_ms is None else wall_ms + paused_ms)
        except Undecided as undecided:
            return cluster, SetAside(line, f"job {job_id[:80]}: {undecided}")
        if wall_ms is None or not self._has_both_times:
            moments, wall_ms = self._completed(moments, wall_ms, paused_ms, state)
        held = self._resources.get(texts := self._held(fields)) or self._allocation(texts)
        if held.cores is None and wall_ms and (core_ms := self._durations[self._core_time(fields)]):
            held = held._replace(cores=core_ms // wall_ms)
        if held.cores is None and wall_ms and self._has_cores and not texts[1]:
            raise Unreadable("it has run, and its count of CPUs is empty")
        total, user, system = self._cpu(fields)
        cpu_us, system_us = self._microseconds[total], self._microseconds[system]
        if user and not total and system_us is not None and (user_us := self._microseconds[user]) is not None:
            cpu_us = user_us + system_us
        # fmt: off
        return cluster, run_of(
            line, job_id, raw_id, state, moments, wall_ms, self._limits[limit], self._names(fields), node_list, held,
            self._counts[asked_cores], self._requests[asked], self._codes[code], cpu_us, system_us,
        )
        # fmt: on

    def set_aside(self, fields: list[str], line: int, cause: str) -> SetAside:
        """With the run's key and time where they can be read, so that answers warn until a whole copy is loaded."""
        fields = [*fields, *[""] * 200]
        job_id, raw_id, _ = self._ids(fields)
        if not JOB_ID.fullmatch(job_id):
            return SetAside(line, cause)
        submit, _, end = map(self._certain, self._times(fields)[:3])
        key = job_key(raw_id, submit) if submit and JOB_ID.fullmatch(raw_id) and "." not in raw_id else None
        return SetAside(line, f"job {job_id[:80]}: {cause}", key and key[:100], end or submit)

    def _certain(self, text: str) -> int | None:
        try:
            readings = self._clock.readings(text)
        except Unreadable:
            return None
        return readings[0] if len(readings) == 1 else None

    def _completed(
        self, moments: Moments, wall_ms: int | None, paused_ms: int, state: str
    ) -> tuple[Moments, int | None]:
        """Any two of Start, End and Elapsed give the third."""
        submit, start, end = moments
        if wall_ms is None:
            return moments, max(0, end - start - paused_ms) if start and end else None
        if not self._has["start"] and wall_ms and not end:
            raise Unreadable("it has not ended, and there is no Start column")
        if not self._has["start"] and end:
            start = end - wall_ms - paused_ms
        if not self._has["end"] and start and RESULTS.get(state) not in _UNFINISHED:
            end = start + wall_ms + paused_ms
        return (submit, start, end), wall_ms

    def _allocation(self, texts: tuple[str, str, str, str]) -> Resources:
        held = allocation(*texts[:3], texts[3] if self._has["allocgres"] else None)
        if len(self._resources) >= 20_000:
            self._resources.clear()
        if sum(map(len, texts)) < 500:
            self._resources[texts] = held
        return held
