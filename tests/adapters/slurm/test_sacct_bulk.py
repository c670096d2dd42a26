"""The bulk reader against the plain one."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.registry import FORMATS
from corehours.adapters.slurm import listing, parsable
from support.samples import COSTSIM, SONAR, sample

SACCT = FORMATS["slurm-sacct"]
NAMES = ["", "é", "\udcff", "a|b", "a\nb", "a\0", "a\r", "#a"]
# The clocks of Oslo change on the last two days.
TIMES = ["", "None", "Unknown", "0", "1709632860", "2024-03-05 10:01:00", "2024-03-05T10:01:00Z", "2024-02-30T10:00:00"]
TIMES += ["2024-03-05T24:00:00", "2999-03-05T10:00:00", "2024-03-31T02:30:00", "2024-10-27T02:30:00"]
LENGTHS = ["", "00:00:00", "3600", "123456789", "12-03:04:05", "99:99:59", "01:02.345", "01:02", "1:02:03", "INVALID"]

# The columns of a job, each first as it mostly is.
COLUMNS = {
    "JobID": ["7", "7_1", "7+1", "7_[1-9]", "7_[1,2...", "8", "7.0", "x", "#7"],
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
    "NodeList": ["n1", "n[1-3]", "n[01-99]", "a,b,a", "None assigned", "", "é", "n[", "n" * 300],
    "TotalCPU": ["03:00:01", *LENGTHS],
    "UserCPU": ["02:59:00", "", "x"],
    "SystemCPU": ["01:01.001", "", "00:00:00"],
    "MaxRSS": ["", "5K", "900K", "0", "1.50M", "2048", "K", "9" * 14 + "K", "9" * 20 + "P"],
    "CPUTime": ["04:00:00", ""],
    "JobName": ["fold", *NAMES],
}
CHANGES = [(name, value) for name, values in COLUMNS.items() for value in values[1:]]
STEP = {"JobID": "7.batch", "JobIDRaw": "7.batch", "User": "", "MaxRSS": "70K"}
WAITING = {"State": "PENDING", "Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00"}
NEVER_STARTED = {"Start": "None", "Elapsed": "00:00:00", "AllocTRES": "", "NodeList": "None assigned"}
LAYOUTS = [
    list(COLUMNS),
    list(reversed(COLUMNS)),
    [name for name in COLUMNS if name not in ("Cluster", "JobIDRaw", "AllocGRES", "NCPUS", "TotalCPU")],
    ["JobID", "Start", "End", "Elapsed"],
]


@pytest.fixture(scope="module", autouse=True)
def _short_look_ahead():
    with patch.object(parsable, "_HEAD_CHARACTERS", 1), patch.multiple(listing, _LOOK_AHEAD=3, _WAITING_HELD=3):
        yield


def line(changes=(), names=LAYOUTS[0]):
    values = {name: values[0] for name, values in COLUMNS.items()} | dict(changes)
    return "|".join(values[name] for name in names) + "\n"


def header(names=LAYOUTS[0]):
    return "|".join(names) + "\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.data(), st.sampled_from(LAYOUTS), st.sampled_from([1 << 20, 2000]), st.sampled_from(["big", "ours"]))
def test_any_output_reads_as_it_does_line_by_line(read_alike, damaged, data, names, size, cluster):
    kinds = st.sampled_from([{}, {}, {}, STEP, STEP, WAITING, NEVER_STARTED])
    rows = data.draw(st.lists(st.tuples(kinds, st.lists(st.sampled_from(CHANGES), max_size=2)), min_size=8))
    lines = [line(kind | dict(changes), names) for kind, changes in rows]
    read_alike(SACCT, header(names) + damaged(data, lines, "|.:-0#"), size, "Europe/Oslo", cluster=cluster)


@pytest.mark.parametrize("names", LAYOUTS)
@pytest.mark.parametrize("kind", [{}, STEP, NEVER_STARTED, {"NCPUS": "0", "AllocTRES": ""}])
def test_every_single_oddity_reads_as_it_does_line_by_line(read_alike, kind, names):
    lines = (line((), names) * 2 + line([*kind.items(), change], names) for change in CHANGES)
    read_alike(SACCT, header(names) + "".join(lines), zone="Europe/Oslo", cluster="big")


@pytest.mark.parametrize(("old", "new"), [("", ""), ("\n", "\r\n"), ("\n", "|\n"), ("|", ";")])
def test_ordinary_jobs_are_in_the_table_once_the_cluster_is_known(read_alike, old, new):
    job = line() + line(STEP) + line(STEP | {"MaxRSS": "1.50M"})
    output = header() + job * 4 + line(NEVER_STARTED) + job
    runs = read_alike(SACCT, output.replace(old, new), cluster="big")
    assert [run.peak_memory_kib for run in runs] == [1536, 1536, None]


def test_a_very_wide_job_is_not_in_the_table(read_alike):
    assert read_alike(SACCT, header() + line({"NCPUS": "9000", "NodeList": "n[1-9000]"}) * 9, cluster="big") == []


def test_a_later_header_holds_in_later_pieces(read_alike):
    swapped = [{"User": "Account", "Account": "User"}.get(name, name) for name in COLUMNS]
    read_alike(SACCT, header() + line() * 9 + header(swapped) + line((), swapped) * 20, 1000, cluster="big")


def test_a_waiting_job_is_seen_at_the_last_end_in_any_piece(read_alike):
    output = header() + line(WAITING) + line() * 9 + line({"End": "2024-07-05T11:01:00"}) + line() * 9
    assert read_alike(SACCT, output, 3000, cluster="big")


@pytest.mark.parametrize(
    ("name", "columns", "least"),
    [
        ("xdmod-phillips-1", "", 2000),
        ("xdmod-phillips-2", "", 2000),
        ("slurm2sql-header-2019", "", 0),
        ("sonar-steps-gpus-2025", SONAR, 10),
        ("costsim-array-2022", COSTSIM, 3),
    ],
)
def test_real_output_reads_as_it_does_line_by_line(read_alike, name, columns, least):
    content, columns = sample(f"slurm/{name}.sacct").read_bytes(), tuple(filter(None, columns.split(",")))
    assert len(read_alike(SACCT, content, 200_000, "America/New_York", columns=columns)) >= least
