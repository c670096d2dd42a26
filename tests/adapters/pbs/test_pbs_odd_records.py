"""Records with one odd part each. odd_records.txt has what each gives."""

from pathlib import Path

import pytest

from corehours.adapters.pbs import FORMATS
from corehours.model.records import Carry
from support.outcomes import describe, expected_in
from support.reading import records_of

PBS = FORMATS[0]
HUGE = "9" * 18

# The parts of a record, as Torque mostly writes them.
ORDINARY = {
    "stamp": "11/14/2023 23:14:20",
    "type": "E",
    "id": "7.head",
    "user": "ann",
    "account": "chem",
    "jobname": "fold",
    "ctime": "1700000000",
    "qtime": "1700000010",
    "start": "1700000060",
    "owner": "ann@login",
    "exec_host": "a/0-3+b/0,2",
    "Resource_List.nodes": "2:ppn=3",
    "Resource_List.mem": "4000mb",
    "Resource_List.walltime": "01:00:00",
    "end": "1700003660",
    "Exit_status": "0",
    "resources_used.cput": "05:00:01",
    "resources_used.mem": "5000kb",
}
# What makes each kind of record, and the odd values that are tried in it. None leaves a word out.
KINDS = {
    "torque": (
        {},
        {
            "type": ["R", "e", "0008"],
            "id": ["7[1].head", "7[].head", "", "7 a"],
            "jobname": [
                *('"a b=c"', '"a', "a  b ", "\udcff", "a;b", "a =b=c", "a 日本語=x y", "a end=1", "a x=1 x=2"),
                *("a account=chem", "a account=bio"),
            ],
            "ctime": ["0", "x", "1"],
            "qtime": ["1700009999", None],
            "start": ["", HUGE, None],
            "end": ["0", "-1", "1700000059"],
            "exec_host": ["a/0+b/0+a/1", "a/0*0+b/0*6", "a/1-2-3+b/0", "a/0+", f"a/0-{HUGE}"],
            "total_execution_slots": ["7", "0"],
            "Resource_List.nodes": ["a:ppn=4:gpus=2+b", f"{HUGE}:ppn=999"],
            "Resource_List.procs": ["6"],
            "Resource_List.mem": ["12.27M", "3kw", "kb", f"{HUGE}pb"],
            "Resource_List.walltime": ["0", "1:02:03:04"],
            "Exit_status": ["271", "-0", "9" * 10],
            "resources_used.cput": ["19:23:4", "-1:-2:-3"],
        },
    ),
    "pro": (
        {"owner": None, "account": '""', "project": "bio", "exec_vnode": "(a:ncpus=4)+(b:mem=1kb:ncpus=2)"},
        {
            "project": ['"_pbs_project_default"'],
            "exec_vnode": [
                *("(a[0]:ncpus=3+a[1]:ncpus=5:ngpus=1)", "(a:ncpus=0)+(b:ncpus=0)", "(a)+(b:ncpus=2)"),
                *("(a:ncpus=x)+(b:ncpus=1)", f"(a:ncpus={HUGE})+(b:ncpus=1)"),
            ],
        },
    ),
    "unstarted": ({"start": "0"}, {"type": ["R"], "Exit_status": ["0", "-1"], "Resource_List.ngpus": ["2"]}),
    "running": (
        {"type": "S", "end": None},
        {"stamp": ["99/99/2023 23:14:20"], "start": ["0", "x"], "ctime": ["x", None], "qtime": ["x"]},
    ),
}


def read(changes):
    parts = ORDINARY | changes
    head = ";".join(parts.pop(name) for name in ("stamp", "type", "id"))
    message = " ".join(f"{key}={value}" for key, value in parts.items() if value is not None)
    records = records_of(PBS, f"{head};{message}\n".encode(errors="surrogateescape"))
    return [record for record in records if not isinstance(record, Carry)]


def outcomes(kind):
    base, odd_values = KINDS[kind]
    [ordinary] = read({})
    return {
        f"{kind} {part} {value!a}": describe(read(base | {part: value}), ordinary)
        for part, values in odd_values.items()
        for value in values
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_odd_record_gives_what_is_expected(kind):
    expected = expected_in(Path(__file__).with_name("odd_records.txt"))
    assert outcomes(kind) == {case: outcome for case, outcome in expected.items() if case.startswith(kind)}
