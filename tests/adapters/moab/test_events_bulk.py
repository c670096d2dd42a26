"""The bulk reader against the plain one."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.moab import event_jobs
from corehours.adapters.registry import FORMATS
from support.samples import sample

EVENTS = FORMATS["moab-events"]
NAMES = ["-", "NONE", "bob", "é", "a b", "a\0", "a" * 501, "MSG='a", "1:00:00 1700000000 job", '"a"']
COUNTS = ["0", "1", "3", "-1", "-", "x", "9" * 9, "9" * 15]
TIMES = ["0", "1", "-", "1700000030", "1700000090", "1700009999", "9" * 10]

# The fields of a JOBEND, each first as it mostly is. Those in lower case have no key.
FIELDS = {
    "at": ["1700003661:5", "1700000001", "1700900000", "4200000000"],
    "type": ["job", "JOB", "node"],
    "id": ["7", "7[1]", "7[]", "7" * 81],
    "event": ["JOBEND", "jobend", "JOBCANCEL", "JOBPREEMPT", "JOBMODIFY", "JOBSTART", "JOBSUBMIT"],
    "REQUESTEDNC": ["2"],
    "REQUESTEDTC": ["4", *COUNTS],
    "UNAME": ["ann", *NAMES],
    "GNAME": ["lab", "-"],
    "WCLIMIT": ["7200", *COUNTS],
    "STATE": ["Completed", "Removed", "Idle", "Running", "new", "-"],
    "RCLASS": ["[batch:1]", "long", *NAMES],
    "SUBMITTIME": ["1700000000", *TIMES],
    "DISPATCHTIME": ["1700000060", *TIMES],
    "STARTTIME": ["1700000060", *TIMES],
    "COMPLETETIME": ["1700003660", *TIMES],
    "needs": ["-   -  >=  0M  >=  0M   - 1700000000", "- - - >= 0M >= 0M - 1", "- - x 0M >= 0M - 1"],
    "tasks": ["4", *COUNTS],
    "TASKPERNODE": ["2"],
    "QOS": ["-:normal", "high", "a:-"],
    "FLAGS": ["RESTARTABLE", "a,ArrayMaster"],
    "ACCOUNT": ["chem", *NAMES],
    "COMMAND": ["/run.sh", '"my run.sh"', '"a UNAME=bob"', '"a ACCOUNT b"', '"a'],
    "bypasses": ["-   0"],
    "PSUTILIZED": ["7280.25", "0.00", "5", "1.2345678", "-1.00", "."],
    "PARTITION": ["pbs"],
    "DPROCS": ["1", "8", *COUNTS],
    "DMEM": ["1024M", "1024", "0M", "5MM", *COUNTS],
    "dates": ["0M  0M   0 2140000000"],
    "TASKMAP": ["a,a,b,b", "a,b,a,b", "a", "a,b,c", "-", "a,,b,b", "a,a,a," + "b" * 256, "a*4"],
    "more": ["pbs - - - - - 0.00 - - -", "pbs"],
    "EXITCODE": ["0", "271,SID=4", "-3", "x", "9" * 12],
    "USER": ["ann", "ann MSG='é 1'", "ann ACCOUNT=bio", "ann TASKS=2"],
}
CHANGES = [(name, value) for name, values in FIELDS.items() for value in values[1:]]
SUBMIT = {"at": "1700000000", "event": "JOBSUBMIT", "STATE": "Idle", "STARTTIME": "0", "TASKMAP": "-"}
START = {"at": "1700000060", "event": "JOBSTART", "STATE": "Running"}
CANCEL = {"at": "1700000070", "event": "JOBCANCEL"}


def line(is_keyed, changes=()):
    fields = {name: values[0] for name, values in FIELDS.items()} | dict(changes)
    head = ["10:00:00", *(fields.pop(name) for name in ("at", "type", "id", "event"))]
    keyed = [head[3], *(f"{key}={value}" for key, value in fields.items() if key.isupper() and value not in ("0", "-"))]
    return " ".join([*head, *(keyed if is_keyed else fields.values())]) + "\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.data(), st.booleans(), st.sampled_from([1 << 20, 2000]))
def test_any_log_reads_as_it_does_line_by_line(read_alike, damaged, data, is_keyed, size):
    kinds, changes = st.sampled_from([SUBMIT, START, {}, {}, CANCEL]), st.lists(st.sampled_from(CHANGES), max_size=2)
    events = data.draw(st.lists(st.tuples(kinds, st.sampled_from("1234"), changes), min_size=8))
    lines = (line(is_keyed, kind | {"id": job} | dict(changes)) for kind, job, changes in events)
    with patch.object(event_jobs, "_LEAST_SWEPT", 2):
        read_alike(EVENTS, damaged(data, lines, ' \t=",0'), size)


@pytest.mark.parametrize("is_keyed", [False, True])
@pytest.mark.parametrize("changed", [{0}, {1}, {2}, {0, 1, 2}])
def test_every_single_oddity_reads_as_it_does_line_by_line(read_alike, is_keyed, changed):
    lines = (
        line(is_keyed, [*kind.items(), ("id", str(job)), *[change] * (place in changed)])
        for place, kind in enumerate([SUBMIT, START, {}])
        for job, change in enumerate(CHANGES)
    )
    assert read_alike(EVENTS, "".join(lines), 50_000)


@pytest.mark.parametrize("is_keyed", [False, True])
def test_an_ordinary_job_is_in_the_table_though_it_spans_pieces(read_alike, is_keyed):
    log = line(is_keyed, SUBMIT) + "noise\n" + line(is_keyed, START) + line(is_keyed)[:-1] + " \r\n"
    assert [run.hosts for run in read_alike(EVENTS, log, size=100)] == [("a", "b")]


def test_a_forgotten_array_parent_reads_alike_whenever_jobs_are_swept(read_alike):
    late = [line(False, SUBMIT | {"id": job, "at": "1700900000"}) for job in "123"]
    with patch.object(event_jobs, "_LEAST_SWEPT", 2):
        read_alike(EVENTS, "".join([line(False, CANCEL), *late, line(False, {"FLAGS": "ARRAYMASTER"})]))


@pytest.mark.parametrize("layout", ["positional", "keyvalue"])
def test_the_samples_read_as_they_do_line_by_line(read_alike, layout):
    content = sample(f"moab/written/events-{layout}.Tue_Mar_05_2024").read_bytes()
    assert [run.job_id for run in read_alike(EVENTS, content, 2000)] == ["101"]
