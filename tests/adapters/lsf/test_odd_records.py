"""Records with one odd part each. odd_records.txt has what each gives."""

from pathlib import Path

import pytest

from corehours.adapters.lsf import FORMATS
from corehours.model.records import LoadFinding
from support.outcomes import describe, expected_in
from support.reading import records_of

ACCT = FORMATS[0]
NAMES = ['"a"', '""', '" 1 2 "', '"é"', '"\udcff"', '"say ""a b"" 1"', '""""', '"a\nb"', '"a\0"', '"a\r"']

# The parts of a record, each first as it mostly is.
REQUIRED = {
    "type": ['"JOB_FINISH"', '"JOB_RESIZE"', ' "JOB_FINISH"', '\ufeff"JOB_FINISH"'],
    "version": ['"10.1"', '"10.108"', '"9.11"', '"1.0"', '"40"'],
    "end": ["1700003660", "1700000060", "1700000059", "0", "4102444800", "2100000000"],
    "number": ["812", "0812", "-3", "9" * 19],
    "options": ["500 2", "500 1073741824"],
    "requested": ["4", "0", "-1", "2147483648"],
    "submit": ["1700000000 0 0", "0 0 0", "1700000061 0 0", "1700009999 0 0", "1 0 0"],
    "start": ["1700000060", "0", "-1", "1"],
    "user": NAMES,
    "queue": ['"long"', *NAMES],
    "paths": ['"" "" "" "login" "/home" "" "" "" "f"', '"""a""" "" "" "" "" "" "" "" """"', '"" ' * 9 + '""'],
    "asked": ["0", '1 "x"', '2 "x" ""', '2 "x"', '0 "x"', "1", '2 "x""y"'],
    "hosts": [
        *('2 "4*n1" "2*n2"', "0", '1 "n1"', '3 "n1" "n1" "n2"', '3 "n1" "n2" "n1"', '2 "2*n2" "n2"', '1 "n1" "n2"'),
        *('3 "n1" "n2"', '1 "0*n1"', '1 "n 1"', '1 "é"', '1 ""', '1 "999999*n@c"', '1 "999999999*n"', '1 "2*3*n"'),
    ],
    "status": ["64 1.0", "32 1.0", "96 60", "4 1.0", "-1 x"],
    "name": ['"fold"', '"JOB_A"', *NAMES],
    "command": ['"run"', '"1.0"', *NAMES],
    "cpu": ["20000.100001 0.290000", "-1.000000 0.500000", "1.000000 -0.000000", "1.5 2", "1700000000 1"],
    "rusage": ["7 " * 16 + "-1", "7 " * 15 + "-1", "7 " * 17 + "-1"],
    "mail": NAMES,
    "project": ['"chem"', *NAMES],
    "wait_status": ["0 8", "256 8", "139 8", "65536 8", "-1 8"],
    "shell": ['"" ""', '""', '"JOB_A" "1"'],
    "index": ["0", "7", "007", "-1", "1700000000"],
    "memory": ['4096 9 "" ""', '-1 9 "" ""', '0 9 "a""b" ""', f'{10**18 - 1} 9 "" ""'],
}
TAIL = {
    "sla": ['"" "gold" 0 ""', '"""" "" 0 ""', '"" "a""b" 0 ""'],
    "exit_info": ["0", "5", "10", "14", "99", "-1"],
    "app": ['"" -1 "/share" "" "gromacs"', '"" -1 "a""b" "" "x"', '"" -1 "" "" ""'],
    "options2": ['"" -1 "" "" 16 ""', '"a""b" -1 "" "" 16  ""'],
    "resize": ['0 "" ""', "", '1700000060 "" "a""b"'],
    "extensions": [
        *('2 1032 "0" 1075 "lab4"', "0", '1 1075 "lab"', '2 1075 "a" 1075 ""', '1 01075 "a"', '1 11075 "a"'),
        *('1 1 "a" 1075 "b"', '2 1075 "a"', '4 1 "a"', '5 1 "a"', '99 1 "a"', '1 1075 "a""b"', '0 1 "a"', "1"),
    ],
    "host_rusage": ["0", "1 n1 1 2 3 4 5", "2 n1 1 2 3 4 5", "1", "0 n1 1 2 3 4 5", "1 7 1 2 3 4 5"],
    "limit": ["7200 64 2048", "0 0 0", "-1 0 0", "2147483647 0 0"],
    "requirement": [
        *('"select[type == any] "', '""', '"rusage[ngpus_physical=2.00/host]"', '"rusage[ngpus_physical=1]"'),
        *('"rusage[mem=1:ngpus_physical=999999/task]"', '"select[a==""b""] rusage[ngpus_physical=1/job]"'),
    ],
    "clusters": ['"" -1 "" -1 0', '"a" 5 "far" 7 1700000000', '"" -1 "" -1'],
    "rest": [
        '"" 0 0 "" 3600 "" 0 "" 0.000000 0.00 0.00 0.00 0.00 0 -1 1 2 9 1 0 0',
        *("", '"" ""', '"open', '"JOB_FINISH" "10.1" 1700003660 1 1 0', '0"JOB_FINISH" "10.1" 1700003660 1 1 0'),
    ],
}
PARTS = REQUIRED | TAIL
OPENLAVA = {"version": '"40"', "shell": '""', **dict.fromkeys(TAIL, "")}
# Kinds of record, and the parts that are varied in each.
KINDS = {
    "ordinary": ({}, list(PARTS)),
    "openlava": (OPENLAVA, ["options", "paths", "shell", "index", "memory"]),
    "pending": ({"start": "0"}, ["submit", "hosts", "wait_status", "index", "requirement"]),
    "stream": ({"status": "32 1.0", "resize": ""}, ["exit_info", "extensions", "host_rusage"]),
}


def record(changes):
    parts = {name: values[0] for name, values in PARTS.items()} | changes
    return (" ".join(filter(None, parts.values())) + "\n").encode(errors="surrogateescape")


def read(text):
    return [each for each in records_of(ACCT, text) if not isinstance(each, LoadFinding)]


def outcomes(kind):
    base, varied = KINDS[kind]
    [ordinary] = read(record({}))
    return {
        f"{kind} {part} {value!a}": describe(read(record(base | {part: value})), ordinary)
        for part in varied
        for value in PARTS[part]
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_odd_record_gives_what_is_expected(kind):
    expected = expected_in(Path(__file__).with_name("odd_records.txt"))
    assert outcomes(kind) == {case: outcome for case, outcome in expected.items() if case.startswith(kind)}
