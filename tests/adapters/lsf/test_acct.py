import io
import tracemalloc
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.format import Hints
from corehours.adapters.input import lines
from corehours.adapters.lsf import FORMATS
from corehours.model import limits
from corehours.model.enums import Result
from corehours.model.records import Run, SetAside, Skipped
from corehours.model.schedulers import Origin
from support.lsf import read_each_cut
from support.reading import one_by_one, records_of

ACCT = FORMATS[0]
SUBMIT, START, END = 1_700_000_000, 1_700_000_060, 1_700_003_660
KEY = f"{SUBMIT}:812"
RESIZE = '"JOB_RESIZE" "10.1" 1700000900 77 0 1700000100 501 "user02" 1 1700000100 1700000900 1 "n1" 1 "n2"\n'
NEW = '"JOB_NEW" "10.1" 1700000000 812 500 0 0 1 1700000000 0 0 "user01"\n'

# A job of 6 slots on 2 hosts that waits a minute and runs an hour. The values are tokens, as written.
REQUIRED = {
    "type": '"JOB_FINISH"',
    "version": '"10.1"',
    "end": END,
    "number": 812,
    "uid": 500,
    "options": 2,
    "requested": 4,
    "submit": SUBMIT,
    "constraints": "0 0",
    "start": START,
    "user": '"user01"',
    "queue": '"long"',
    "conditions": '"" "" ""',
    "post_exec": "",
    "from_host": '"login"',
    "cwd": '"/secret/folder"',
    "files": '"" "" "" "f"',
    "asked": "0",
    "hosts": '2 "4*n1" "2*n2"',
    "status": 64,
    "factor": "1.0",
    "name": '"fold"',
    "command": '"run --secret"',
    "cpu": "20000.100001 0.290000",
    "rusage": " ".join(["7"] * 17),
    "mail": '"secret@example.org"',
    "project": '"chem"',
    "wait_status": 0,
    "most_and_shell": '8 ""',
    "time_event": '""',
    "index": 0,
    "memory": 4096,
    "swap_and_spools": '9 "" ""',
}
TAIL = {
    "reservation": '""',
    "sla": '"gold"',
    "exceptions": '0 ""',
    "exit_info": 0,
    "warning_to_licence": '"" -1 "/share" ""',
    "app": '"gromacs"',
    "post_exec_to_description": '"" -1 "" "" 16 "" 0 "" ""',
    "extensions": '2 1032 "0" 1075 "lab4"',
    "host_rusage": "0",
    "limit": 7200,
    "options_and_average": "64 2048",
    "requirement": '"select[type == any] "',
    "source": '"" -1',
    "destination": '"" -1 0',
    "flow_to_power": '"" 0 0 "" 3600 "" 0 "" 0.000000 0.00 0.00 0.00 0.00',
    "allocated": "0 -1",
    "ranges": "0",
    "rest": "0 0",
}
PENDING = {"start": 0, "hosts": "0", "status": 32, "exit_info": 14, "cpu": "-1.000000 -1.000000", "memory": 0}
OPENLAVA = {"version": '"40"', "time_event": "", **dict.fromkeys(TAIL, "")}


def record(**changes):
    assert changes.keys() <= (REQUIRED | TAIL).keys()
    return " ".join(str(token) for token in (REQUIRED | TAIL | changes).values() if token != "") + "\n"


def read(text):
    return records_of(ACCT, text)


def one(**changes):
    (found,) = read(record(**changes))
    return found


def outline(text):
    return [each.job_id if isinstance(each, Run) else each for each in read(text)]


def test_every_field_of_a_run():
    assert one() == Run(
        origin=Origin.LSF_ACCT,
        key=KEY,
        attempt=START * 1000,
        job_id="812",
        result=Result.COMPLETED,
        submitted_at=SUBMIT * 1000,
        started_at=START * 1000,
        ended_at=END * 1000,
        wait_ms=60_000,
        time_limit_ms=7_200_000,
        name="fold",
        user_name="user01",
        group_name="lab4",
        account="chem",
        queue="long",
        qos="gold",
        application="gromacs",
        native_state="DONE",
        exit_code=0,
        cores=6,
        nodes=2,
        hosts=("n1", "n2"),
        slots_through=(4, 6),
        requested_cores=4,
        peak_memory_kib=4096,
        used_memory_kib=4096,
        wall_ms=3_600_000,
        core_ms=21_600_000,
        node_ms=7_200_000,
        gpus=0,
        gpu_ms=0,
        suspended_ms=0,
        cpu_us=20_000_390_001,
        system_us=290_000,
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"hosts": '6 "n1" "n1" "n2" "n1" "n2" "n1"'},
        {"hosts": '3 "3*n1" "2*n2" "n1"'},
        {"asked": '2 "n8" "9*n9"'},
        {"queue": ' "long"  '},
        {"command": '"say ""a b"" C:\\"'},
        {"command": '"a\n\n""JOB_FINISH"" ""10.1"" 1700000000 1 2 3\r\nb"', "cwd": '"\n"'},
        {"command": f'"{"x" * 300_000}"'},
        {"host_rusage": "2 n1 10 0 5 1 0 2nd.example.org 10 0 5 1 0"},
        {"post_exec_to_description": '"" -1 "" "" 16 ""'},
        {"rest": '0 0 0 1 "schedulingOverhead" "0.00" 0.5 1.0 "more" 3'},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_other_ways_to_write_the_same_job(changes):
    assert one(**changes) == one()


@pytest.mark.parametrize(
    ("status", "exit_info", "wait_status", "expected"),
    [
        (64, 0, 3 << 8, (Result.COMPLETED, "DONE", 3)),
        (192, 0, 0, (Result.COMPLETED, "DONE", 0)),
        (32, 0, 32512, (Result.FAILED, "EXIT", 127)),
        (32, 0, 0x80 | 11, (Result.FAILED, "EXIT", 139)),
        (32, 1, 15, (Result.PREEMPTED, "EXIT TERM_PREEMPT", 143)),
        (32, 5, 35840, (Result.TIMEOUT, "EXIT TERM_RUNLIMIT", 140)),
        (32, 10, 33280, (Result.REQUEUED, "EXIT TERM_REQUEUE_OWNER", 130)),
        (32, 15, 2, (Result.CANCELLED, "EXIT TERM_ADMIN", 130)),
        (32, 16, 9, (Result.OUT_OF_MEMORY, "EXIT TERM_MEMLIMIT", 137)),
        (32, 19, -1, (Result.NODE_FAILURE, "EXIT TERM_ZOMBIE", None)),
        (32, 99, 256, (Result.FAILED, "EXIT TERM_99", 1)),
        (4, 0, 0, (Result.UNKNOWN, "jStatus 4", 0)),
    ],
)
def test_outcomes(status, exit_info, wait_status, expected):
    run = one(status=status, exit_info=exit_info, wait_status=wait_status)
    assert (run.result, run.native_state, run.exit_code) == expected


@pytest.mark.parametrize("hosts", ["0", '1 "n1"'])
def test_a_job_that_never_started_used_nothing(hosts):
    run = one(**PENDING | {"hosts": hosts})
    assert (run.attempt, run.wall_ms, run.core_ms, run.node_ms, run.result) == (0, 0, 0, 0, Result.CANCELLED)
    assert {run.started_at, run.wait_ms, run.cores, run.nodes, run.hosts, run.exit_code, run.cpu_us} == {None}


@pytest.mark.parametrize(
    ("changes", "unknown"),
    [
        ({"hosts": "0"}, "cores nodes hosts core_ms node_ms"),
        ({"submit": START + 5}, "wait_ms"),
        ({"submit": 0}, "submitted_at wait_ms"),
        ({"memory": 0}, "peak_memory_kib"),
        ({"memory": -1}, "peak_memory_kib"),
        ({"cpu": "5.0 -1.000000"}, "cpu_us system_us"),
        ({"cpu": "nan 1.0"}, "cpu_us system_us"),
        ({"limit": -1}, "time_limit_ms"),
        ({"limit": 0}, "time_limit_ms"),
        ({"limit": 2147483647}, "time_limit_ms"),
        ({"name": '""', "project": '""', "extensions": "0"}, "name account group_name"),
    ],
)
def test_what_is_unknown_is_none(changes, unknown):
    run = one(**changes)
    assert {getattr(run, field) for field in unknown.split()} == {None}


def test_elements_attempts_and_reused_ids_are_different_runs():
    first, rerun, element, reused = one(), one(start=START + 600), one(index=4), one(submit=SUBMIT + 1)
    assert (rerun.key, rerun.attempt) == (first.key, (START + 600) * 1000)
    assert (element.job_id, element.key, reused.key) == ("812[4]", f"{KEY}[4]", f"{SUBMIT + 1}:812")


@pytest.mark.parametrize(
    ("ranges", "job_id", "jobs"),
    [
        ("1 5 104 1", "812[5-104]", 100),
        ("3 1 10 2 20 20 1 30 31 1", "812[1-9:2,20,30-31]", 8),
        ("500 " + " ".join(f"{n} {n} 1" for n in range(1, 1000, 2)), "812[1,3,5,7,9,11,13,15,...]", 500),
    ],
    ids=["one", "stepped", "many"],
)
def test_a_range_record_stands_for_its_elements(ranges, job_id, jobs):
    run = one(**PENDING, index=-1, ranges=ranges)
    assert (run.job_id, run.key, run.jobs) == (job_id, f"{SUBMIT}:{job_id}", jobs)


@pytest.mark.parametrize("ranges", ["0", "-1", "2 5 9 1", "1 9 5 1", "1 5 9 0", "x"])
def test_ranges_that_cannot_be_counted_are_set_aside(ranges):
    assert "cannot be counted" in one(**PENDING, index=-1, ranges=ranges).cause


def test_a_forwarded_job_names_its_destination():
    run = one(hosts='1 "n1@east"', destination='"east" 55 1700000010')
    assert (run.forwarded_to, run.hosts) == ("east", ("n1@east",))
    assert one(source='"west" 55').forwarded_to is None


@pytest.mark.parametrize(
    ("requirement", "hosts", "gpus"),
    [
        ("select[a || ngpus>0] rusage[mem=9.00:ngpus_physical=2.00/host]", '2 "4*n1" "2*n2"', 4),
        ("rusage[ngpus_physical=1.00/task] span[ptile=4]", '2 "4*n1" "2*n2"', 6),
        ("rusage[ngpus_physical=3.00/job]", '2 "4*n1" "2*n2"', 3),
        ("rusage[ngpus_physical=2.00]", '1 "n1"', 2),
        ("rusage[ngpus_excl_p=1,mem=5]", '1 "n1"', 1),
        ("rusage[ngpus_physical=2.00]", '1 "4*n1"', 2),
        ("rusage[ngpus_physical=2.00]", '2 "4*n1" "n2"', 4),
        ("rusage[ngpus_excl_t=1]", '1 "n1"', 1),
        ("rusage[gpu=1]", '1 "n1"', None),
        ("1*{rusage[mem=9]} + 2*{select[big]}", '1 "n1"', 0),
        ("rusage[ngpus_physical=0.00]", '1 "n1"', 0),
        ("rusage[ngpus_physical=0.50]", '1 "n1"', None),
        ("rusage[ngpus_shared=1.00]", '1 "n1"', None),
        ("rusage[ngpus_physical=1.00:mem=1 || mem=9]", '1 "n1"', None),
        ("1*{rusage[ngpus_physical=1.00/host]} + 2*{select[big]}", '2 "n1" "2*n2"', None),
        ("select[ngpus>0]", '1 "n1"', 0),
    ],
)
def test_gpus_are_given_only_when_certain(requirement, hosts, gpus):
    run = one(requirement=f'"{requirement} "', hosts=hosts)
    assert (run.gpus, run.gpu_ms, run.uncounted_gpus) == (gpus, gpus and gpus * 3_600_000, gpus is None)


@pytest.mark.parametrize("changes", [{}, {"version": '"1.0"'}, {"options": 0x40000002, "post_exec": '"tidy"'}])
def test_openlava_and_volclava(changes):
    run = one(**OPENLAVA | changes, index=3)
    assert (run.job_id, run.peak_memory_kib, run.account, run.core_ms) == ("812[3]", 4096, "chem", 21_600_000)


FROM_THE_TAIL = ("qos", "application", "group_name", "time_limit_ms")


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        (dict.fromkeys(TAIL, ""), 0),
        ({"reservation": ""}, 0),
        ({"exit_info": "0 5"}, 0),
        ({"app": ""}, 1),
        ({"app": '"extra" "gromacs"'}, 1),
        ({"extensions": '3 1032 "0" 1075 "lab4"'}, 2),
        ({"host_rusage": "2 n1 10 0 5 1 0"}, 3),
        ({"host_rusage": "1 n1 10 0 5 1"}, 3),
        ({"limit": ""}, 3),
        ({"limit": "5 7200"}, 3),
        ({"flow_to_power": "? ?"}, 4),
    ],
)
def test_a_damaged_tail_keeps_the_job_and_gives_nothing_from_the_damage_on(changes, kept):
    lost = [*FROM_THE_TAIL[kept:], "suspended_ms", *(["gpus", "gpu_ms"] if kept < 4 else [])]
    run, finding = read(record(**changes))
    assert run == one()._replace(**dict.fromkeys(lost))
    assert (finding.code.name, finding.stretch) == ("AMOUNT_UNKNOWN", (START * 1000, END * 1000 + 1))


def test_damaged_tails_give_one_finding_and_none_for_a_job_that_never_started():
    text = record(limit="") + record(number=813, limit="", end=END + 50) + record(**PENDING, limit="")
    *_, last_run, finding = read(text)
    assert (type(last_run), finding.stretch) == (Run, (START * 1000, (END + 50) * 1000 + 1))
    assert "job 812 and of 1 more" in finding.message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hosts": '4 "n1" "n1" "n2"'}, "the host list announces 4 hosts and holds 3"),
        ({"asked": "1"}, "the list of requested hosts announces 1 host and holds 0"),
        ({"hosts": '1 "x*n1"'}, "an entry of the host list is neither a name nor slots*name"),
        ({"hosts": '1 ""'}, "an entry of the host list is neither a name nor slots*name"),
        ({"start": "17000x0060"}, "startTime is not a whole number"),
        ({"start": "9" * 5000}, "startTime is not a whole number"),
        ({"user": ""}, "jobFile is not a quoted string"),
        ({"user": '"user" "01"'}, "there is one string too many before the host lists"),
        ({"command": '"run "secret" now"'}, "command is not a quoted string"),
        ({"rusage": "7 7"}, "rusage is not 17 numbers"),
    ],
)
def test_a_bad_record_is_set_aside_with_its_line_cause_key_and_end(changes, cause):
    text = record(number=1, cwd='"two\nlines"') + "\n" + record(**changes) + record(number=2)
    assert outline(text) == ["1", "2", SetAside(4, cause, KEY, END * 1000)]


def test_an_end_before_the_start_is_a_finding_of_its_own():
    found = one(start=END + 30)
    assert (found.code.name, found.cause.split(";")[0]) == ("END_BEFORE_START", "job 812 ends 30 s before it starts")


def test_an_element_that_is_set_aside_has_the_key_of_its_whole_record():
    assert one(index=4, hosts='2 "n1"').key == f"{KEY}[4]"


def test_an_unreadable_head_gives_no_key():
    assert one(number="8x2") == SetAside(1, "jobId is not a whole number", around=(SUBMIT * 1000, END * 1000))


@pytest.mark.parametrize("following", [record(number=2), record(number=2, command='"a\nb"')], ids=["plain", "split"])
def test_an_unbalanced_quote_costs_one_record(following):
    found = outline(record(command='"secret') + "more\n" + following + NEW)
    assert found == ["2", SetAside(1, "a quote is never closed", KEY, END * 1000), Skipped("JOB_NEW")]


@pytest.mark.parametrize("junk", ["lsb.acct.1:", "17:", "\0\0\0"])
def test_a_record_behind_junk_is_set_aside(junk):
    run, aside = read(junk + record() + record(number=2))
    assert (aside.line, aside.key, aside.at, run.job_id) == (1, KEY, END * 1000, "2")


def test_a_banner_costs_no_record():
    run, aside = read('$ cat "lsb.acct\n \r\n' + record())
    assert (aside.line, aside.key, aside.at, run) == (1, None, None, one())


def test_a_last_line_cut_anywhere_is_the_same_run_or_is_set_aside():
    for line in (
        record(status=32, exit_info=10, index=12, app='"a""b"', destination='"east" 55 1700000010'),
        record(**PENDING, index=-1, ranges="2 1 9 1 20 400 10"),
        record(**OPENLAVA, index=12),
    ):
        (whole,) = read(line)
        run, cut = read(line.rstrip())
        assert (run, cut.is_cut) == (whole, True)
        found = read_each_cut(line)
        assert len(found) == len(line) - 1
        assert {each for each in found if not isinstance(each, SetAside)} == {whole}


def test_a_record_written_onto_a_cut_one_is_still_read():
    line = record()
    lengths = range(len('"JOB_FINISH" "'), len(line))
    found = read("".join(line[:length] + record(number=2) for length in lengths))
    assert found.count(one(number=2)) == sum(isinstance(each, SetAside) for each in found) == len(lengths)
    assert {each for each in found if not isinstance(each, SetAside)} == {one(), one(number=2)}


def test_a_job_named_like_a_record_type_is_one_record():
    assert one(name='"JOB_FINISH"', command='"10.1"').name == "JOB_FINISH"


@pytest.mark.parametrize("filler", ["x" * 1024, '""' * 512], ids=["letters", "quotes"])
def test_an_overlong_line_is_set_aside_without_being_held(filler, tmp_path):
    before, after = record(command='"@"').split("@", 1)
    path = tmp_path / "lsb.acct"
    path.write_text(before + filler * (limits.RECORD_BYTES.value * 20 // 1024) + after + record(number=2))
    with path.open(newline="\n") as text:
        tracemalloc.start()
        try:
            run, aside = one_by_one(ACCT.read(text, Hints(ZoneInfo("UTC"), 0)))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert (aside, run.job_id) == (SetAside(1, "the record is over 4 MiB long", KEY, END * 1000), "2")
    assert peak < limits.RECORD_BYTES.value * 10


def test_an_overlong_record_of_many_lines_is_set_aside_once():
    command = ("x" * 1023 + "\n") * (limits.RECORD_BYTES.value * 3 // 1024)
    found = outline(record(command=f'"{command}"') + record(number=2))
    assert found == [SetAside(1, "the record is over 4 MiB long", KEY, END * 1000), "2"]


def test_records_are_given_as_they_are_read(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 1)
    text = io.StringIO(record() * 100)
    next(ACCT.read(text, Hints(ZoneInfo("UTC"), 0)))
    assert text.tell() < 10 * len(record())


def test_no_block_ends_inside_a_string(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 1)
    text = record(number=1, command='"a\n\nb\n"') + record(command='"open') + record(number=2)
    assert outline(text) == ["1", "2", SetAside(5, "a quote is never closed", KEY, END * 1000)]


@pytest.mark.parametrize(
    ("head", "recognised"),
    [
        (record()[:40], True),
        ("$ cat lsb.acct\n" + record(), True),
        (record()[200:] + record(), True),
        (record(command='"open') + record(), True),
        (RESIZE + '"EVENT_ADRSV_FINISH" "10.1" 1700000000 1\n', True),
        (NEW + record(), True),
        (NEW + '"JOB_FINISH2" "10.1" 1700000000 812 0\n', True),
        ("#1700000000\n" + NEW + '"JOB_RESIZE_NOTIFY_START" "10.1" 1700000001 812\n', False),
        (NEW + RESIZE, False),
        ("", False),
        ('{"type": "JOB_FINISH"}', False),
    ],
    ids=range(11),
)
def test_recognition(head, recognised):
    assert ACCT.recognises(head) is recognised


@cache
def neighbours():
    return read(record(number=1) + record(number=2))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(0, len(record()) - 2), st.integers(0, 12), st.text('" \n\r\0-*.09x²', max_size=4))
def test_damage_to_one_record_never_reaches_its_neighbours_or_shows_its_secrets(at, lost, added):
    line = record().rstrip()
    damaged = read(record(number=1) + line[:at] + added + line[at + lost :] + "\n" + record(number=2))
    for neighbour in neighbours():
        damaged.remove(neighbour)
    assert damaged
    assert not any("secret" in each.cause for each in damaged if isinstance(each, SetAside))
