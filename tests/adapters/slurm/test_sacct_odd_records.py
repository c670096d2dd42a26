"""Lines of sacct with one odd cell each. odd_records.txt has what each gives."""

import io
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.input import lines
from corehours.adapters.registry import named
from corehours.model.errors import Problem
from corehours.model.records import Run
from support.outcomes import describe, expected_in
from support.reading import one_by_one

SACCT = named("slurm-sacct")
HINTS = Hints(ZoneInfo("Europe/Oslo"), 1_800_000_000_000, cluster="big")
NAMES = ["", "é", "a|b", "a\nb", "a\0", "a\r", "#a"]
TIMES = ["", "None", "Unknown", "0", "1709632860", "2024-03-05 10:01:00", "2024-03-05T10:01:00Z", "2024-02-30T10:00:00"]
# The clocks of Oslo change on the last two days.
TIMES += ["2024-03-05T24:00:00", "2999-03-05T10:00:00", "2024-03-31T02:30:00", "2024-10-27T02:30:00"]
LENGTHS = ["", "00:00:00", "3600", "123456789", "12-03:04:05", "99:99:59", "01:02.345", "01:02", "1:02:03", "INVALID"]

# The columns of a job, each first as it mostly is.
COLUMNS = {
    "JobID": ["7", "7_1", "7+1", "7_[1-9]", "7_[1,2...", "7.0", "x", "#7"],
    "JobIDRaw": ["7", "9", "7.0", "", "7_[1-9]"],
    "Cluster": ["big", "BIG", "far", ""],
    "User": ["ann", *NAMES],
    "Account": ["chem", ""],
    "Submit": ["2024-03-05T10:00:00", "2024-03-05T10:30:00", "2001-03-05T10:00:00", *TIMES],
    "Start": ["2024-03-05T10:01:00", "2024-03-05T11:01:00", "2024-03-06T10:00:00", *TIMES],
    "End": ["2024-03-05T11:01:00", "2024-07-05T11:01:00", *TIMES],
    "Elapsed": ["01:00:00", *LENGTHS],
    "Suspended": ["00:00:00", "00:10:00", "x"],
    "State": ["COMPLETED", "CANCELLED by 5", "RUNNING", "PENDING", "REVOKED", "REQUEUED", "new", ""],
    "ExitCode": ["0:0", "3:9", "", "9" * 19, "9" * 12],
    "NNodes": ["1", "0", "", "2K", "x"],
    "NCPUS": ["4", "0", "", "1.5K", "9" * 19, "9" * 12, str(1 << 30)],
    "ReqCPUS": ["4", "0", "", "x"],
    "ReqMem": ["4G", "", "0n", "100Mc", "62.50Gn", "2147486648Mn", "999999P", "9" * 20 + "P"],
    "AllocTRES": ["cpu=4,mem=1001K,node=1", "", "cpu=8,gres/gpu=2,mem=0,node=2", "mem=900000T", "x"],
    "AllocGRES": ["", "gpu:2"],
    "Timelimit": ["1-00:00:00", "UNLIMITED", "60", "", "9" * 19],
    "NodeList": ["n1", "n[1-3]", "n[01-99]", "a,b,a", "None assigned", "", "é", "n["],
    "TotalCPU": ["03:00:01", *LENGTHS],
    "UserCPU": ["02:59:00", "", "x"],
    "SystemCPU": ["01:01.001", "", "00:00:00"],
    "MaxRSS": ["", "5K", "0", "1.50M", "2048", "K", "9" * 14 + "K", "9" * 20 + "P"],
    "CPUTime": ["04:00:00", ""],
    "JobName": ["fold", *NAMES],
}
STEP = {"JobID": "7.batch", "JobIDRaw": "7.batch", "User": "", "MaxRSS": "70K"}
# The lines above the odd one, what makes its kind, and the columns whose odd values are tried in it.
KINDS = {
    "job": ([], {}, list(COLUMNS)),
    "step": ([{}], STEP, ["JobID", "Cluster", "Start", "NCPUS", "MaxRSS", "JobName"]),
    "unstarted": ([], {"Start": "None", "Elapsed": "00:00:00", "AllocTRES": ""}, ["State", "NCPUS", "ReqMem"]),
    "sizeless": ([], {"NCPUS": "0", "AllocTRES": ""}, ["ReqCPUS", "ReqMem", "AllocGRES", "CPUTime"]),
}


def line(changes=(), names=COLUMNS):
    values = {name: values[0] for name, values in COLUMNS.items()} | dict(changes)
    return "|".join(values[name] for name in names) + "\n"


def header(names=COLUMNS):
    return "|".join(names) + "\n"


def read(text):
    return one_by_one(SACCT.read(io.StringIO(text, newline="\n"), HINTS))


def outcome(rows, ordinary):
    try:
        return describe(read(header() + "".join(map(line, rows))), ordinary) or "nothing"
    except Problem as problem:
        return f"refused: {problem.message!a}"


def outcomes(kind):
    above, base, columns = KINDS[kind]
    [ordinary] = read(header() + line())
    return {
        f"{kind} {name} {value!a}": outcome([*above, base | {name: value}], ordinary)
        for name in columns
        for value in COLUMNS[name][1:]
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_odd_line_gives_what_is_expected(kind):
    expected = expected_in(Path(__file__).with_name("odd_records.txt"))
    assert outcomes(kind) == {case: outcome for case, outcome in expected.items() if case.startswith(kind)}


@pytest.fixture
def _short_blocks(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 300)


def runs(text):
    return [record for record in read(text) if isinstance(record, Run)]


@pytest.mark.usefixtures("_short_blocks")
@pytest.mark.parametrize(("old", "new"), [("", ""), ("\n", "\r\n"), ("\n", "|\n"), ("|", ";")])
def test_steps_reach_their_job_from_later_blocks(old, new):
    job = line() + line(STEP) * 2 + line(STEP | {"MaxRSS": "1.50M"})
    assert [run.peak_memory_kib for run in runs((header() + job * 3).replace(old, new))] == [1536] * 3


@pytest.mark.usefixtures("_short_blocks")
def test_a_later_header_holds_in_later_blocks():
    swapped = [{"User": "Account", "Account": "User"}.get(name, name) for name in COLUMNS]
    found = runs(header() + line() * 3 + header(swapped) + line((), swapped) * 5)
    assert [(run.user_name, run.account) for run in found] == [("ann", "chem")] * 8


@pytest.mark.usefixtures("_short_blocks")
def test_a_waiting_job_is_seen_at_the_last_end_in_any_block():
    waiting = line({"State": "PENDING", "Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00"})
    found = runs(header() + waiting + line() * 3 + line({"End": "2024-07-05T11:01:00"}) + line() * 3)
    assert [run.seen_at for run in found if run.ended_at is None] == [1_720_170_060_000]
