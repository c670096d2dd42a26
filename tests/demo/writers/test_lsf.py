import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.lsf import FORMATS
from corehours.demo.writers.lsf import acct_lines
from corehours.model.enums import Result
from corehours.model.records import Run, allocation, job_key
from corehours.model.schedulers import Origin
from support.reading import records_of

STATES = {
    Result.COMPLETED: "DONE",
    Result.FAILED: "EXIT",
    Result.CANCELLED: "EXIT TERM_OWNER",
    Result.TIMEOUT: "EXIT TERM_RUNLIMIT",
    Result.OUT_OF_MEMORY: "EXIT TERM_MEMLIMIT",
    Result.NODE_FAILURE: "EXIT TERM_ZOMBIE",
    Result.PREEMPTED: "EXIT TERM_PREEMPT",
    Result.REQUEUED: "EXIT TERM_REQUEUE_OWNER",
}
HOSTILE = [
    '"',
    '""',
    " ",
    "\n",
    "\r\n",
    "\\",
    "\0",
    "é",
    "\u2028",
    "-1",
    "a",
    '\n"JOB_FINISH" "10.1" 1700000000 1 2 3 ',
]

names = st.none() | st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=4).map("".join)
durations = st.integers(0, 10**6).map(lambda seconds: seconds * 1000)
slots = st.lists(st.tuples(st.sampled_from(["n1", "n2.example.org", "n3@east"]), st.integers(1, 128)), min_size=1)


@st.composite
def runs(draw):
    started = draw(st.booleans())
    indices, jobs = draw(st.sampled_from([("", 1), ("[4]", 1)] + ([] if started else [("[1-9:2,20-21]", 7)])))
    job_id = f"{draw(st.integers(1, 999_999))}{indices}"
    submitted_at, wait_ms = 1_700_000_000_000 + draw(durations), draw(durations)
    result = draw(st.sampled_from(list(STATES)))
    texts = ("name", "user_name", "group_name", "account", "queue", "qos", "application", "forwarded_to")
    run = Run(
        *(Origin.LSF_ACCT, job_key(job_id, submitted_at), 0, job_id, result),
        submitted_at=submitted_at,
        ended_at=submitted_at + wait_ms,
        time_limit_ms=draw(durations) or None,
        native_state=STATES[result],
        requested_cores=draw(st.integers(1, 512)),
        wall_ms=0,
        core_ms=0,
        node_ms=0,
        gpu_ms=0,
        jobs=jobs,
        **{field: draw(names) for field in texts},
    )
    if not started:
        return run
    hosts, slots_through = allocation(draw(slots))
    wall_ms, system_us, gpus = draw(durations), draw(st.integers(0, 10**16)), draw(st.integers(0, 8))
    # A run time of 0 is not believed of a job that used a CPU.
    wall_ms, suspended_ms = wall_ms + 1000, draw(durations)
    peak_kib = draw(st.none() | st.integers(1, 2**40))
    return run._replace(
        suspended_ms=suspended_ms,
        attempt=run.ended_at,
        started_at=run.ended_at,
        ended_at=run.ended_at + wall_ms + suspended_ms,
        wait_ms=wait_ms,
        exit_code=draw(st.integers(0, 255)),
        cores=slots_through[-1],
        nodes=len(hosts),
        gpus=gpus,
        gpus_per="job" if gpus % len(hosts) else None,
        hosts=hosts,
        slots_through=slots_through,
        peak_memory_kib=peak_kib,
        used_memory_kib=peak_kib,
        wall_ms=wall_ms,
        core_ms=slots_through[-1] * wall_ms,
        node_ms=len(hosts) * wall_ms,
        gpu_ms=gpus * wall_ms,
        cpu_us=system_us + draw(st.integers(0, 10**16)),
        system_us=system_us,
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(runs(), max_size=12))
def test_runs_with_hostile_strings_are_read_back_as_written(written):
    # No store can hold a NUL.
    expected = [Run._make(f.replace("\0", "\ufffd") if type(f) is str else f for f in run) for run in written]
    assert records_of(FORMATS[0], "".join(acct_lines(written))) == expected


def test_a_run_that_has_not_ended_is_refused():
    with pytest.raises(ValueError, match="has not ended"):
        list(acct_lines([Run(Origin.LSF_ACCT, "0:1", 0, "1", Result.RUNNING)]))
