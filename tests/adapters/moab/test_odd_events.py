"""Events with one odd field each. odd_events.txt has what each gives."""

from pathlib import Path

import pytest

from corehours.adapters.moab.events import FORMAT
from corehours.model.records import Carry, Change
from support.outcomes import describe, expected_in
from support.reading import records_of

# The fields of a JOBEND, each first as it mostly is. Those in lower case have no key.
FIELDS = {
    "at": ["1700003661:5", "4200000000"],
    "type": ["job", "JOB", "node"],
    "id": ["7", "7[1]", "7[]"],
    "event": ["JOBEND", "JOBCANCEL", "JOBPREEMPT", "JOBMODIFY"],
    "REQUESTEDNC": ["2"],
    "REQUESTEDTC": ["4", "0", "x", "9" * 15],
    "UNAME": ["ann", "NONE", "é", "a b", "a" * 501, "1:00:00 1700000000 job"],
    "GNAME": ["lab"],
    "WCLIMIT": ["7200", "-1", "²"],
    "STATE": ["Completed", "Lost", "new"],
    "RCLASS": ["[batch:1]", "long"],
    "SUBMITTIME": ["1700000000", "0", "1", "1700000090"],
    "DISPATCHTIME": ["1700000060", "1700000090"],
    "STARTTIME": ["1700000060", "0", "1700009999"],
    "COMPLETETIME": ["1700003660", "0", "9" * 10],
    "needs": ["- - >= 0M >= 0M - 1700000000", "- - - >= 0M >= 0M - 1", "- - x 0M >= 0M - 1"],
    "tasks": ["4", "-1"],
    "TASKPERNODE": ["2"],
    "QOS": ["-:normal", "a:-"],
    "FLAGS": ["RESTARTABLE", "a,ArrayMaster"],
    "ACCOUNT": ["chem"],
    "COMMAND": ["/run.sh", '"a UNAME=bob"', '"a', '"a - 0 1 p 9 9 9 9 b"', '"at 1:00:00 1700000000 job b"'],
    "bypasses": ["- 0"],
    "PSUTILIZED": ["7280.25", "0.00", "1.2345678", "-1.00"],
    "PARTITION": ["pbs"],
    "DPROCS": ["1", "8", "-1"],
    "DMEM": ["1024M", "1024", "-M", "9" * 15],
    "dates": ["0M 0M 0 2140000000"],
    "TASKMAP": ["a,a,b,b", "a,b,b,a", "a,b,c", "a,,b,b"],
    "more": ["pbs - - - - - 0.00 - - -", "pbs"],
    "EXITCODE": ["0", "271,SID=4", "x", "9" * 12],
    "USER": ["ann", "ann ACCOUNT=bio", "ann ACCOUNT=chem", "ann TASKS=2"],
}


def read_event(layout, changes):
    fields = {name: values[0] for name, values in FIELDS.items()} | changes
    at, kind, job_id, name = (fields.pop(name) for name in ("at", "type", "id", "event"))
    pairs = [f"{key}={value}" for key, value in fields.items() if key.isupper() and value != "0"]
    payload = [job_id, *pairs] if layout == "keyed" else fields.values()
    line = " ".join(["10:00:00", at, kind, job_id, name, *payload]) + "\n"
    return [record for record in records_of(FORMAT, line) if not isinstance(record, Carry | Change)]


def outcomes(layout):
    [ordinary] = read_event(layout, {})
    return {
        f"{layout} {name} {value[:30]!a}": describe(read_event(layout, {name: value}), ordinary) or "nothing"
        for name, values in FIELDS.items()
        for value in values[1:]
    }


@pytest.mark.parametrize("layout", ["positional", "keyed"])
def test_each_odd_event_gives_what_is_expected(layout):
    expected = expected_in(Path(__file__).with_name("odd_events.txt"))
    assert outcomes(layout) == {case: outcome for case, outcome in expected.items() if case.startswith(layout)}
