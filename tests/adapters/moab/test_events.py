import io
import random
import re
from collections import defaultdict
from itertools import pairwise, permutations
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.moab import event_jobs, events
from corehours.adapters.moab.events import FORMAT
from corehours.model import limits
from corehours.model.enums import Result
from corehours.model.history.copies import one_run, worth_keeping
from corehours.model.records import Carry, Run, Runs, SetAside, Skipped
from support.reading import one_by_one, records_of

T = 1_700_000_000


def ms(seconds):
    return (T + seconds) * 1000


def event(layout, at, name, state, start=None, **more):
    """One line about job 7, with 4 tasks of 2 processors and 100 MB. Times are seconds after its submission."""
    given = {"job": "7", "submit": 0, "dispatch": start, "end": None, "cpu": 0, "exit": 0, "procs": 2, "account": "a1"}
    given |= {"hosts": "-" if start is None else "c1,c1,c1,c2", "flags": "-", "command": "/secret.sh"}
    given |= {"extensions": "-"} | more
    submit, dispatch, begin, end = (
        0 if time is None else T + time for time in (given["submit"], given["dispatch"], start, given["end"])
    )
    head = f"12:00:00 {T + at}{'' if layout == 'version 5' else ':1'} job  {given['job']}  {name} "
    if layout == "keyed":
        fields = {
            "REQUESTEDTC": 4,
            "UNAME": "user01",
            "GNAME": "g1",
            "WCLIMIT": 9000,
            "STATE": state,
            "RCLASS": "[long:1]",
            "SUBMITTIME": submit,
            "DISPATCHTIME": dispatch,
            "STARTTIME": begin,
            "COMPLETETIME": end,
            "RMEMCMP": ">=",
            "QOS": "high",
            "FLAGS": given["flags"],
            "ACCOUNT": given["account"],
            "COMMAND": f'"{given["command"]}"',
            "RMXSTRING": given["extensions"],
            "PSUTILIZED": given["cpu"],
            "DPROCS": 4 * given["procs"],
            "DMEM": 400,
            "TASKMAP": given["hosts"],
            "EXITCODE": given["exit"],
            "MESSAGE": '"a secret DPROCS=99 here"',
            "USER": "user01",
        }
        pairs = [f"{key}={value}" for key, value in fields.items() if value not in (0, "-")]
        return f"{head}{given['job']} {' '.join(pairs)}\n"
    network = "ethernet " if layout == "version 5" else ""
    return (
        f"{head}0 4 user01 g1 9000 {state} [long:1] {submit} {dispatch} {begin} {end or T + at} {network}- - "
        f">= 0M >= 0M - {submit} {4 if begin else 0} 0 low:high {given['flags']} {given['account']} "
        f"{given['command']} {given['extensions']} 0 {given['cpu']} p1 "
        f"{given['procs']} 100M 0M 0M 0 2140000000 {given['hosts']} "
        f"rm - - - - - 0.00 - - - {given['exit']},SID=3 - - - 0 MSG='a secret 1 2 3'\n"
    )


@pytest.fixture(params=["positional", "version 5", "keyed"])
def line(request):
    return lambda *values, **more: event(request.param, *values, **more)


def tick(at):
    return f"12:00:00 {T + at}:1 node c1 NODEUP\n"


def merged(records):
    by_job = defaultdict(list)
    for record in records:
        if isinstance(record, Run):
            by_job[record.key] = [copy for run in worth_keeping([*by_job[record.key], record]) for copy in run]
    return [one_run(run) for _, copies in sorted(by_job.items()) if copies for run in worth_keeping(copies)]


def in_pieces(pieces):
    records, carried = [], None
    for piece in pieces:
        *found, carry = FORMAT.read(io.StringIO(piece, newline="\n"), Hints(ZoneInfo("UTC"), 0, carried=carried))
        records, carried = records + one_by_one(found), carry.text
    return records


def runs(*lines):
    """Read whole, and checked against reading a line at a time."""
    records = records_of(FORMAT, "".join(lines))
    assert not set_aside(records)
    assert merged(in_pieces(lines)) == merged(records)
    return merged(records)


def brief(found):
    return [(run.result, run.core_ms // 8000) for run in found]


def set_aside(records):
    return [record for record in records if isinstance(record, SetAside)]


def test_an_end_gives_the_whole_run(line):
    assert runs(line(170, "JobEnd", "Completed", 60, end=160, cpu=12.5, exit=3)) == [
        Run(
            *("MOAB_EVENTS", f"{T}:7", ms(60), "7", Result.FAILED, ms(0), ms(60), ms(160), None, 60_000, 9_000_000),
            *(None, "user01", "g1", "a1", "long", "high", None, "Completed", 3, 8, 2, None, ("c1", "c2"), (6, 8), 8),
            wall_ms=100_000,
            core_ms=800_000,
            node_ms=200_000,
            memory_mib_ms=40_000_000,
            cpu_us=12_500_000,
        )
    ]


def test_open_jobs_are_seen_at_the_last_line_of_any_type(line):
    running, waiting = runs(line(10, "JOBSTART", "Running", 10), line(20, "JOBSUBMIT", "Idle", job="8"), tick(500))
    assert brief([running, waiting]) == [(Result.RUNNING, 490), (Result.WAITING, 0)]
    assert [(run.ended_at, run.seen_at, run.exit_code) for run in (running, waiting)] == [(None, ms(500), None)] * 2


@pytest.mark.parametrize(("name", "result"), [("CANCEL", "CANCELLED"), ("FAILURE", "FAILED"), ("REJECT", "FAILED")])
def test_a_job_with_no_end_event_ends_where_it_was_closed(line, name, result):
    found = runs(line(10, "JOBSTART", "Running", 10), line(50, f"JOB{name}", "Running", 10), tick(900))
    assert brief(found) == [(result, 40)]


@pytest.mark.parametrize(("end", "seconds"), [(58, 48), (50, 40), (45, 40)])
def test_an_end_after_a_cancel_is_cancelled(line, end, seconds):
    ending = line(60, "JOBEND", "Completed", 10, end=end, exit=271, cpu=9)
    [run] = runs(line(50, "JOBCANCEL", "Running", 10, cpu=5), ending)
    assert (brief([run]), run.exit_code, run.cpu_us) == ([(Result.CANCELLED, seconds)], 271, 9_000_000)


def test_a_start_after_a_failure_leaves_one_job(line):
    start, end = line(99, "JOBSTART", "Running", 99), line(200, "JOBEND", "Completed", 99, end=200)
    assert brief(runs(line(5, "JOBFAILURE", "Idle"), start, end)) == [(Result.REQUEUED, 0), (Result.COMPLETED, 101)]


def test_a_second_start_ends_the_first_attempt(line):
    found = runs(line(10, "JOBSTART", "Running", 10), line(70, "JOBSTART", "Running", 70), tick(100))
    assert brief(found) == [(Result.REQUEUED, 60), (Result.RUNNING, 30)]


def test_a_start_that_is_logged_twice_is_one_attempt(line):
    found = runs(line(10, "JOBSTART", "Running", 10), line(40, "JOBSTART", "Running", 10))
    assert brief(found) == [(Result.RUNNING, 30)]


@pytest.mark.parametrize("again", [110, 130, 900])
@pytest.mark.parametrize("dispatch", ["true", "moved", "first"])
def test_a_checkpointed_job_counts_no_time_twice(line, again, dispatch):
    moved = {"start": again - 100, "dispatch": {"true": again, "moved": again - 100, "first": 10}[dispatch]}
    found = runs(
        line(10, "JOBSTART", "Running", 10),
        line(110, "JOBPREEMPT", "Running", 10, cpu=7),
        line(again, "JOBSTART", "Running", **moved),
        line(again + 50, "JOBEND", "Completed", **moved, end=again + 50, cpu=11),
    )
    assert brief(found) == [(Result.REQUEUED, 100), (Result.COMPLETED, 50)]
    assert [(run.started_at, run.cpu_us) for run in found] == [(ms(10), 7_000_000), (ms(again), None)]


def test_a_moved_start_tells_how_long_an_attempt_with_no_event_lasted(line):
    found = runs(line(10, "JOBSTART", "Running", 10), line(900, "JOBSTART", "Running", 800, dispatch=900), tick(950))
    assert brief(found) == [(Result.REQUEUED, 100), (Result.RUNNING, 50)]


def test_day_files_give_the_same_apart_and_joined_in_any_order(line):
    days = [
        line(10, "JOBSTART", "Running", 10) + line(110, "JOBPREEMPT", "Running", 10),
        line(130, "JOBSTART", "Running", 30, dispatch=130) + tick(150),
        line(180, "JOBEND", "Completed", 30, dispatch=130, end=180),
    ]
    for order in permutations(days):
        apart = merged(record for day in order for record in records_of(FORMAT, day))
        assert brief(apart) == brief(runs(*order)) == [(Result.REQUEUED, 100), (Result.COMPLETED, 50)]


def test_a_requeued_job_that_is_cancelled_is_not_charged_for_its_wait(line):
    found = runs(
        line(110, "JOBPREEMPT", "Running", 10),
        line(500, "JOBCANCEL", "Idle", 10),
        line(510, "JOBEND", "Removed", 10, end=510),
    )
    assert brief(found) == [(Result.CANCELLED, 0), (Result.REQUEUED, 100)]


def test_a_preemption_that_kills_the_job_is_its_end(line):
    found = runs(line(110, "JOBPREEMPT", "Running", 10), line(115, "JOBEND", "Removed", 10, end=110))
    assert brief(found) == [(Result.CANCELLED, 100)]


def test_a_suspended_job_stays_one_run(line):
    found = runs(line(50, "JOBPREEMPT", "Suspended", 10), line(99, "JOBEND", "Completed", 10, end=99))
    assert brief(found) == [(Result.COMPLETED, 89)]


@pytest.mark.parametrize("state", ["Running", "Suspended"])
def test_suspended_time_does_not_count(line, state):
    logged = [
        line(10, "JOBSTART", "Running", 10),
        line(50, "JOBPREEMPT", state, 10),
        line(500, "JOBRESUME", "Suspended", 10),
        line(520, "JOBPREEMPT", state, 10),
        line(900, "JOBRESUME", "Running", 10),
        line(905, "JOBEND", "Completed", 10, end=905),
    ]
    [run] = runs(*logged)
    assert (brief([run]), run.suspended_ms, run.ended_at) == ([(Result.COMPLETED, 65)], 830_000, ms(905))
    assert (run.memory_mib_ms, run.hosts) == (400 * 65_000, ("c1", "c2"))
    for count, now, seconds in ((2, 400, 40), (3, 510, 50), (4, 800, 60), (5, 903, 63)):
        so_far = runs(*logged[:count], tick(now))
        assert sum(run.core_ms for run in so_far) == 8000 * seconds
    assert Result.RUNNING in [run.result for run in so_far]


@pytest.mark.parametrize("state", ["Running", "Suspended"])
def test_a_job_that_is_cancelled_while_suspended_ran_until_its_suspension(line, state):
    ending = line(500, "JOBCANCEL", "Suspended", 10), line(500, "JOBEND", "Removed", 10, end=500)
    assert brief(runs(line(50, "JOBPREEMPT", state, 10), *ending)) == [(Result.CANCELLED, 40)]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (2, 0, 1, 3), (3, 0, 1, 2)])
def test_suspensions_in_earlier_files_are_left_out_once_in_any_order(embedded, order):
    def line(*values, **more):
        return event("keyed", *values, **more)

    days = [
        line(50, "JOBPREEMPT", "Running", 10) + line(60, "JOBRESUME", "Suspended", 10),
        line(70, "JOBPREEMPT", "Running", 10),
        line(90, "JOBRESUME", "Suspended", 10) + line(130, "JOBEND", "Completed", 10, end=130),
    ]
    for place in order:
        embedded.upload([*days, "".join(days)][place])
    assert embedded.total() == pytest.approx(8 * 90 / 3600)


@pytest.mark.parametrize("command", ["/run.sh", "/run.sh on gpus:2"])
@pytest.mark.parametrize(
    ("extensions", "held"),
    [("-", False), ("GRES=matlab:2;", False), ("GPUS=0;", False), ("QOS=a;GRES=gpus:2;", True), ("x=GPUS:1", True)],
)
def test_gpus_are_never_counted_and_the_extensions_may_show_that_some_were_held(line, command, extensions, held):
    [run] = runs(line(20, "JOBEND", "Completed", 10, end=20, command=command, extensions=extensions))
    assert (run.gpus, run.gpu_ms, run.gpu_model, run.uncounted_gpus) == (None, None, None, held)


def test_a_reused_id_is_another_job(line):
    found = runs(line(20, "JOBEND", "Completed", 10, end=20), line(90, "JOBEND", "Completed", 60, end=90, submit=50))
    assert brief(found) == [(Result.COMPLETED, 10), (Result.COMPLETED, 30)]


def test_an_arrays_parent_is_no_job(line):
    assert runs(line(20, "JOBEND", "Completed", 10, end=20, job="7[]")) == []
    assert runs(line(20, "JOBEND", "Completed", 10, end=20, flags="ARRAYMASTER")) == []
    [late] = runs(line(0, "JOBSUBMIT", "Idle"), line(20, "JOBEND", "Completed", 10, end=20, flags="ARRAYMASTER"))
    assert (late.jobs, late.core_ms) == (0, 0)


@pytest.mark.parametrize("hosts", ["c[1-4]", "c1-4", "c1*3,c2", "c[1,2,5,7]", "c1:2,c2:2"])
def test_compressed_hosts_are_unknown(line, hosts):
    [run] = runs(line(20, "JOBEND", "Completed", 10, end=20, hosts=hosts))
    assert (run.hosts, run.nodes, run.core_ms) == (None, None, 80_000)


def test_all_of_a_nodes_processors_is_an_unknown_number(line):
    assert runs(line(20, "JOBEND", "Completed", 10, end=20, procs=-1))[0].core_ms is None


def test_commands_and_messages_are_neither_read_nor_kept(line):
    text = line(10, "JOBSTART", "Running", 10, command="/secret one DPROCS=64 2") + tick(20)
    assert brief(runs(text)) == [(Result.RUNNING, 10)]
    assert "secret" not in repr(records_of(FORMAT, text + text[:-70] + "\n/secret\n"))


def test_a_last_line_that_is_cut_anywhere_gives_no_wrong_figure(line):
    before = line(10, "JOBSTART", "Running", 10) + tick(30)
    last = line(60, "JOBEND", "Completed", 10, end=50, exit=271, cpu=123.5)
    without, whole = runs(before), runs(before + last)
    # Inside each word, and at its end.
    ends = [word.end() for word in re.finditer(r"\S+", last)]
    for length in sorted({end + offset for end in ends for offset in (-1, 0)}):
        records = records_of(FORMAT, before + last[:length])
        [cut] = set_aside(records)
        assert (cut.is_cut, merged(records)) == (True, without if cut.line else whole)
    assert merged(records_of(FORMAT, before + last.rstrip())) == whole


def test_a_line_that_runs_into_the_next_is_set_aside(line):
    first, second = (line(60, "JOBEND", "Completed", 10, end=50, job=job) for job in "78")
    records = records_of(FORMAT, first[:150] + second)
    assert (merged(records), len(set_aside(records))) == ([], 1)


def test_a_job_whose_end_is_damaged_stops_counting(line):
    damaged = line(60, "JOBEND", "Completed", 10, end=50).replace("9000", "9o00")
    records = records_of(FORMAT, line(10, "JOBSTART", "Running", 10) + tick(30) + damaged + tick(5000))
    assert brief(merged(records)) == [(Result.RUNNING, 20)]
    assert set_aside(records) == [SetAside(3, "the JOBEND of job 7 has no whole number for WCLIMIT", f"{T}:7", ms(50))]


def test_impossible_times_and_long_lines_are_set_aside(line):
    long = line(60, "JOBEND", "Completed", 10, end=50, command="x" * limits.RECORD_BYTES.value)
    records = records_of(FORMAT, long + tick(8 * 10**9) + line(60, "JOBEND", "Completed", 55, end=50))
    assert ([record.line for record in set_aside(records)], merged(records)) == ([1, 2, 3], [])


def test_a_banner_and_crlf_change_nothing(line):
    text = line(10, "JOBSTART", "Running", 10) + tick(30)
    saved = "$ cat events\n\n" + text.replace("\n", "\r\n")
    assert FORMAT.recognises(saved)
    assert records_of(FORMAT, saved) == records_of(FORMAT, text)
    assert Skipped("NODEUP") in records_of(FORMAT, text)


def test_closed_jobs_leave_the_carry(line):
    text = line(5, "JOBCANCEL", "Idle") + line(20, "JOBEND", "Completed", 10, end=20, job="8") + tick(100_000)
    assert records_of(FORMAT, text)[-1] == Carry(f"[{ms(100_000)},[]]")


def test_a_carry_of_the_last_release_is_read(line):
    carried = Path(__file__).with_name("carry.json").read_text()
    later = line(300, "JOBEND", "Completed", 200, end=300, account="-") + line(310, "JOBEND", "Removed", 10, job="8")
    records = one_by_one(FORMAT.read(io.StringIO(later), Hints(ZoneInfo("UTC"), 0, carried=carried)))
    assert [(run.job_id, run.result, run.account, run.core_ms) for run in merged(records)] == [
        ("7", Result.COMPLETED, "a1", 800_000),
        ("8", Result.CANCELLED, "a1", 2_400_000),
    ]


def test_a_correction_has_the_amounts_of_a_first_copy(line):
    ending = line(60, "JOBEND", "Removed", 10, end=58, exit=271, cpu=9)
    assert runs(line(50, "JOBCANCEL", "Running", 10), ending) == runs(ending)


@pytest.mark.parametrize("names", [["JOBEND"], ["JOBCANCEL", "JOBEND"]])
def test_sizes_whose_product_passes_128_bits_are_set_aside(names):
    huge = "9" * 15
    text = "".join(event("positional", 60, name, "Removed", 10, end=10**14, procs=huge) for name in names)
    records = records_of(FORMAT, text.replace(" 4 0 low", f" {huge} 0 low").replace("100M", f"{huge}M"))
    assert (merged(records), [record.line for record in set_aside(records)]) == ([], [1, 2][: len(names)])


def test_a_long_log_comes_in_several_tables_and_a_job_may_span_them(line, monkeypatch):
    monkeypatch.setattr(events, "BATCH_CHARACTERS", 1)
    text = line(10, "JOBSTART", "Running", 10) + line(20, "JOBEND", "Completed", 10, end=20, job="8")
    text += line(30, "JOBEND", "Completed", 10, end=30, account="-")
    records = list(FORMAT.read(io.StringIO(text), Hints(ZoneInfo("UTC"), 0)))
    assert [type(record) for record in records] == [Runs, Runs, Carry]
    assert [(run.account, run.core_ms) for run in merged(one_by_one(records))] == [("a1", 160_000), ("a1", 80_000)]


@pytest.mark.parametrize("least_swept", [2, 1000])
def test_a_forgotten_job_is_not_retracted_whenever_jobs_are_swept(line, monkeypatch, least_swept):
    monkeypatch.setattr(event_jobs, "_LEAST_SWEPT", least_swept)
    late = "".join(line(900_000, "JOBSUBMIT", "Idle", job=job) for job in "123")
    parent = line(900_001, "JOBEND", "Completed", 10, flags="ARRAYMASTER")
    records = records_of(FORMAT, line(50, "JOBCANCEL", "Running", 10) + late + parent)
    assert brief(run for run in merged(records) if run.job_id == "7") == [(Result.CANCELLED, 40)]


def life(chance, job):
    """A job's events, and the seconds that it ran."""
    at = submit = chance.randrange(50)
    logged, ran = [], 0

    def log(name, state, *start, **more):
        layout = chance.choice(["positional", "version 5", "keyed"])
        more |= {"job": job, "submit": submit, "account": chance.choice(["a1", "a2", "-"])}
        logged.append((at, event(layout, at, name, state, *start, **more)))

    log("JOBSUBMIT", "Idle")
    while True:
        if chance.random() < 0.3:
            log(chance.choice(["JOBHOLD", "JOBFAILURE"]), "Hold")
        at += chance.choice([0, 1, 40])
        if chance.random() < 0.1:
            log("JOBCANCEL", "Idle")
            return logged, ran
        start, dispatch = at - chance.choice([0, ran]), at
        log("JOBSTART", "Starting", start, dispatch=dispatch)
        if chance.random() < 0.3:
            log("JOBMODIFY", "Running", start, dispatch=dispatch)
        at += chance.choice([1, 5, 60])
        ran += at - dispatch
        names = chance.choice(["PREEMPT", "PREEMPT", "END", "CANCEL", "CANCEL END", "FAILURE END"]).split()
        for name in names:
            state, end = ("Completed", at) if name == "END" else ("Running", None)
            log(f"JOB{name}", state, start, dispatch=dispatch, end=end, cpu=chance.randrange(3))
        if names != ["PREEMPT"]:
            return logged, ran


@pytest.mark.parametrize("seed", range(4))
def test_reading_in_pieces_equals_reading_whole(seed):
    chance = random.Random(seed)
    lives = [life(chance, str(job)) for job in range(100)]
    timed = sorted((each for logged, _ in lives for each in logged), key=lambda each: each[0])
    lines = [text for _, text in timed]
    whole = merged(records_of(FORMAT, "".join(lines)))
    assert sum(run.core_ms for run in whole) == 8000 * sum(ran for _, ran in lives)
    assert sum(run.result != Result.REQUEUED for run in whole) == len(lives)
    for last_cut in (len(lines), *chance.sample(range(20, len(lines)), 2)):
        cuts = [0, *sorted(chance.sample(range(1, last_cut), 15)), last_cut]
        records = in_pieces("".join(lines[first:last]) for first, last in pairwise(cuts))
        chance.shuffle(records)
        assert merged(records) == merged(records_of(FORMAT, "".join(lines[:last_cut])))
