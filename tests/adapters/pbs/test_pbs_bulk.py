"""The bulk reader against the plain one."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.pbs import log
from corehours.adapters.registry import formats
from corehours.model.enums import Result
from support.samples import sample

PBS = formats()["pbs-log"]
NAMES = [
    "",
    '""',
    '"a"',
    '"a b=c"',
    "'a'",
    '"a',
    'a"',
    "a b",
    "é",
    "\udcff",
    "a;b",
    "a\0",
    "a end=1",
    "a x=1 x=2",
    None,
]
TIMES = ["0", "1", "-1", "", "x", "1700009999", "9" * 10, "9" * 18, None]
LENGTHS = ["0", "90", "1:30", "1:02:03:04", "19:23:4", "-1:-2:-3", "9" * 12, "9999999:99:99", "", None]
SIZES = ["0", "30b", "4GB", "12.27M", "1025", "3kw", "16tb", "9" * 18 + "kb", "9" * 18 + "pb", "kb", "", None]

# The words of a record, each first as Torque mostly writes it. None leaves one out.
PARTS = {
    "head": ["11/14/2023 23:14:20", "99/99/2023 23:14:20", "torque: 11/14/2023 23:14:20", "11/14/2023 18:14:20"],
    "type": ["E", *"SRQDAe", "0008"],
    "id": ["7.head", "8", "7[1].head", "7[].head", "", ".a", "é", "7 a", "7" * 401],
    "user": ["ann", *NAMES],
    "account": ["chem", *NAMES],
    "project": [None, "bio", "_pbs_project_default", '"_pbs_project_default"'],
    "jobname": ["fold", *NAMES],
    "ctime": ["1700000000", *TIMES],
    "qtime": ["1700000010", *TIMES],
    "start": ["1700000060", *TIMES],
    "owner": ["ann@login", None],
    "exec_host": [
        *("a/0-3+b/0,2", "a/0+a/1+b/0", "a/0+b/0+a/1", "a/0*4+b/1*2", "a/0*0", "a/0*0+b/0*6", "a/3-1", "a/1-2-3+b/0"),
        *("a", "a/", "a/0+", "é/0", "a/0*999999", "a/0-5", "", None),
    ],
    "exec_vnode": [
        *(None, "(a:ncpus=4)+(b:mem=1kb:ncpus=2:ngpus=1)", "(a[0]:ncpus=3+a[1]:ncpus=3)", "(a:ncpus=0)+(b:ncpus=0)"),
        *("(a)+(b:ncpus=2)", "(a:mem=1)+(b:mem=1)", "(a:ncpus=x)+(b:ncpus=1)", "(a:ncpus=1)(b:ncpus=1)", ""),
        f"(a:ncpus={'9' * 18})+(b:ncpus=1)",
    ],
    "Resource_List.nodes": ["2:ppn=3", "a:ppn=4:gpus=2+b", "9" * 18 + ":ppn=999", "0", None],
    "Resource_List.procs": [None, "6"],
    "Resource_List.ncpus": [None, "6", "x"],
    "Resource_List.ngpus": [None, "2", "x"],
    "Resource_List.gres": [None, "gpus:3"],
    "Resource_List.mem": ["4000mb", *SIZES],
    "Resource_List.pmem": [None, "1gb"],
    "Resource_List.walltime": ["01:00:00", *LENGTHS],
    "total_execution_slots": [None, "6", "7", "0", "x"],
    "end": ["1700003660", "1700000060", "1700000059", "1900000000", *TIMES],
    "Exit_status": ["0", "1", "271", "-11", "-29", "-0", "x", "9" * 10, None],
    "resources_used.cput": ["05:00:01", *LENGTHS],
    "resources_used.mem": ["5000kb", *SIZES],
    "resources_used.ncpus": [None, "5"],
}
CHANGES = [(name, value) for name, values in PARTS.items() for value in values[1:]]
PRO = {"owner": None, "project": "bio", "account": '"chem"', "exec_vnode": "(a:ncpus=8)+(b:mem=1kb:ncpus=1)"}
KINDS = [{}, PRO, {"start": "0"}, {"owner": None, "Exit_status": "271"}]


def line(changes=()):
    parts = {name: values[0] for name, values in PARTS.items()} | dict(changes)
    head = ";".join(parts.pop(name) for name in ("head", "type", "id"))
    return f"{head};{' '.join(f'{key}={value}' for key, value in parts.items() if value is not None)}\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.data(), st.sampled_from(KINDS), st.sampled_from([1 << 20, 2000]))
def test_any_log_reads_as_it_does_line_by_line(read_alike, damaged, data, kind, size):
    events = st.tuples(
        st.sampled_from("EEESSQDR"), st.sampled_from("123"), st.lists(st.sampled_from(CHANGES), max_size=3)
    )
    rows = data.draw(st.lists(events, min_size=6))
    lines = (line(kind | {"type": letter, "id": job} | dict(changes)) for letter, job, changes in rows)
    with patch.multiple(log, _DELETIONS_HELD=2, _START_CHARACTERS_HELD=2000):
        read_alike(PBS, damaged(data, lines, ' ;="0'), size)


@pytest.mark.parametrize("kind", KINDS)
def test_every_single_oddity_reads_as_it_does_line_by_line(read_alike, kind):
    # Each D is followed by a Q, or else it would decide all later results.
    assert read_alike(PBS, "".join(line([*kind.items(), change]) + line({"type": "Q"}) for change in CHANGES))


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_records_are_in_the_table(read_alike, kind):
    assert len(read_alike(PBS, line(kind) + "noise\n" + line(kind | {"Exit_status": "-11"})[:-1] + " \r\n")) == 2


def test_a_deletion_in_an_earlier_piece_cancels_the_run(read_alike):
    (run,) = read_alike(PBS, line({"type": "S"}) + line({"type": "D"}) + line(), size=100)
    assert run.result == Result.CANCELLED


def test_real_logs_read_as_they_do_line_by_line(read_alike):
    contents = [path.read_bytes() for path in (*sample("pbs").glob("*.log"), *sample("pbs").glob("*/2016*"))]
    taken = sum(len(read_alike(PBS, content, 300_000, "Europe/Brussels")) for content in contents)
    assert taken > 0.9 * sum(content.count(b";E;") for content in contents)
