import io
import random
from collections import Counter
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.input import lines
from corehours.adapters.pbs import state
from corehours.adapters.registry import named
from corehours.model import limits
from corehours.model.enums import Result
from corehours.model.records import Carry, LoadFinding, Run, SetAside, Skipped
from support.reading import one_by_one, records_of

PBS = named("pbs-log")
NOON = 1_709_640_000  # 2024-03-05 12:00 UTC
KEY = f"{NOON - 500}:812.head"
TORQUE, PRO = "owner=user01@login", "project=_pbs_project_default"
USED = "resources_used.cput=00:02:05 resources_used.mem=2048kb resources_used.walltime=00:01:40"


def line(kind="E", words=f"{TORQUE} exec_host=a/0-3", job="812.head", start=NOON - 100, status=0, at="12:00:00"):
    message = f"user=user01 queue=short ctime={NOON - 500} qtime={NOON - 400} start={start} {words}"
    if kind != "S":
        message += f" end={NOON} Exit_status={status} {USED}"
    return f"03/05/2024 {at};{kind};{job};{message}\n"


def bare(kind, job="812.head", at="12:00:00"):
    return f"03/05/2024 {at};{kind};{job};\n"


def read(text, **hints):
    return [record for record in records_of(PBS, text, **hints) if isinstance(record, Run | SetAside)]


def only(text, **hints):
    (record,) = read(text, **hints)
    return record


def test_an_end_record_is_a_run():
    run = only(line(job="812[4].head.example.org"))
    assert (run.job_id, run.key) == ("812[4]", f"{NOON - 500}:812[4].head.example.org")
    assert (run.wait_ms, run.wall_ms, run.core_ms, run.cpu_us) == (300_000, 100_000, 400_000, 125_000_000)
    assert (run.peak_memory_kib, run.gpu_ms, run.memory_mib_ms) == (2048, 0, None)


@pytest.mark.parametrize(
    ("words", "cores", "hosts", "slots_through"),
    [
        ("exec_host=a/0+b/0+a/1", 3, ("a", "b"), (2, 3)),
        ("exec_host=a/0-2,7+b/4-5", 6, ("a", "b"), (4, 6)),
        ("exec_host=a/1*6+b/0*2", 8, ("a", "b"), (6, 8)),
        ("exec_host=a/0*0+b/0 exec_vnode=(a[0]:ncpus=4+a[1]:ncpus=4)+(b:ncpus=1)", 9, ("a", "b"), (8, 9)),
        (f"{TORQUE} jobname=x exec_vnode=(a:ncpus=1) exec_host=a/0-3", 4, ("a",), (4,)),
        ("exec_host=a/0+b/0 total_execution_slots=8", 8, None, None),
        ("resources_used.ncpus=3", 3, None, None),
        ("Resource_List.nodes=2:ppn=8 Resource_List.ncpus=16", None, None, None),
        ("exec_host=a/0-3+b/7-2", None, None, None),
    ],
)
def test_the_allocation(words, cores, hosts, slots_through):
    run = only(line(words=words))
    assert (run.cores, run.hosts, run.slots_through) == (cores, hosts, slots_through)
    assert run.core_ms == (cores and cores * 100_000)


@pytest.mark.parametrize(
    ("words", "gpus"),
    [
        ("Resource_List.nodes=2:gpus=2:ppn=8+n7:gpus=1+3", 5),
        ("Resource_List.gres=gpus:3", 3),
        ("Resource_List.ngpus=0", 0),
        ("exec_vnode=(a:ncpus=1:ngpus=2)+(b:ngpus=1:ncpus=1)", 3),
        ("Resource_List.nodes=1:ppn=2:gpu", None),
        ("Resource_List.nodes=1:gpus=1 Resource_List.gpu=4", None),
    ],
)
def test_gpus_count_only_where_stated(words, gpus):
    assert only(line(words=words)).gpu_ms == (gpus and gpus * 100_000)


@pytest.mark.parametrize(
    ("words", "mib"),
    [
        ("Resource_List.mem=2GB", 2048),
        ("Resource_List.mem=1mw", 8),
        ("Resource_List.mem=1048576", 1),
        ("Resource_List.pmem=100mb Resource_List.nodes=2:fast:ppn=3", 600),
        ("Resource_List.pmem=100mb Resource_List.nodes=2 Resource_List.mem=1gb", None),
        ("Resource_List.pmem=100mb", None),
        (f"{PRO} Resource_List.pmem=100mb Resource_List.mem=1gb", 1024),
        ("Resource_List.vmem=1gb", None),
    ],
)
def test_memory_counts_only_where_the_total_is_certain(words, mib):
    assert only(line(words=words)).memory_mib_ms == (mib and mib * 100_000)


@pytest.mark.parametrize(
    ("value", "limit_ms"), [("90", 90_000), ("200:00:1", 720_001_000), ("1:00:00:00", 86_400_000), ("-1:-2:-3", None)]
)
def test_durations(value, limit_ms):
    assert only(line(words=f"Resource_List.walltime={value}")).time_limit_ms == limit_ms


@pytest.mark.parametrize(
    ("words", "name", "account"),
    [
        (f"""account="a start=1" jobname='say "x"' {PRO}""", 'say "x"', "a start=1"),
        ("jobname=it's a;b account=x=y", "it's a;b", "x=y"),
        ("project=ocean", None, "ocean"),
        (f'account="" {PRO}', None, None),
    ],
)
def test_names(words, name, account):
    run = only(line(words=words))
    assert (run.name, run.account) == (name, account)


@pytest.mark.parametrize(
    ("words", "status", "result"),
    [
        (TORQUE, 0, Result.COMPLETED),
        (TORQUE, -10, Result.OUT_OF_MEMORY),
        (TORQUE, -11, Result.TIMEOUT),
        (PRO, -10, Result.FAILED),
        (PRO, -11, Result.FAILED),
        (PRO, -27, Result.OUT_OF_MEMORY),
        (PRO, -29, Result.TIMEOUT),
        (PRO, 271, Result.FAILED),
        (f"{PRO} Resource_List.walltime=00:01:00", 271, Result.TIMEOUT),
    ],
)
def test_results_depend_on_the_product(words, status, result):
    assert only(line(words=words, status=status)).result is result


def test_a_job_that_never_ran_uses_nothing_though_it_names_hosts():
    run = only(line(start=0, status=-1))
    assert (run.result, run.attempt, run.started_at, run.cores, run.core_ms) == (Result.FAILED, 0, None, None, 0)


def test_a_deletion_changes_only_the_result():
    plain = only(line(status=271))
    assert only(bare("D") + line(status=271) + bare("A")) == plain._replace(result=Result.CANCELLED)
    assert only(bare("D") + bare("Q") + line(status=271)) == plain
    assert only(bare("D") + line("R")).result is Result.REQUEUED


def poll(text, carried=None):
    """The runs of one piece of a followed log, and what it carries to the next."""
    *records, carry = one_by_one(PBS.read(io.StringIO(text), Hints(ZoneInfo("UTC"), 0, carried=carried)))
    return [record for record in records if isinstance(record, Run)], carry.text


def test_a_deletion_is_carried_until_its_end():
    assert poll(bare("D") + bare("D", "9.head")) == ([], "812.head 9.head")
    assert poll("", "812.head 9.head") == ([], "812.head 9.head")
    assert poll(bare("Q", "9.head"), "812.head 9.head") == ([], "812.head")
    (run,), carried = poll(line(status=271), "812.head 9.head")
    assert (run.result, carried) == (Result.CANCELLED, "9.head")


def test_only_the_latest_deletions_are_carried():
    jobs = [f"{number}.head" for number in range(600)]
    assert poll("".join(bare("D", job) for job in jobs)) == ([], " ".join(jobs[100:]))


def test_an_end_that_is_written_twice_is_cancelled_both_times():
    assert [run.result for run in read(bare("D") + line(status=271) * 2)] == [Result.CANCELLED] * 2


def test_each_attempt_of_a_requeued_job_is_a_run():
    first, second = {"words": PRO, "start": NOON - 300}, {"words": PRO, "start": NOON - 100}
    runs = read(line("S", **first) + line("R", **first) + line("S", **second) + line("E", **second))
    assert [(run.key, run.attempt, run.result, run.wall_ms) for run in runs] == [
        (KEY, (NOON - 300) * 1000, Result.REQUEUED, 300_000),
        (KEY, (NOON - 100) * 1000, Result.COMPLETED, 100_000),
    ]


def test_a_rerun_on_torque_leaves_nothing_of_its_attempt():
    rerun = line("S", start=NOON - 300) + bare("R")
    assert read(rerun) == []
    assert read(rerun + line("S") + line()) == read(line())


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    text = "".join(
        [
            "Welcome\n",
            line("S"),
            line("S", job="9.head", start=NOON, at="13:00:00"),
            bare("D"),
            "noise\n",
            line(status=271, at="13:00:00"),
            bare("D", "9.head", at="13:30:00"),
        ]
    )
    at_once = records_of(PBS, text)
    ended, noise, running = read(text)
    assert (ended.result, noise.line, running.seen_at) == (Result.CANCELLED, 5, (NOON + 1800) * 1000)
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 1)
    # Only its own block bounds the time of a stray line.
    unbounded = [each._replace(around=None) if isinstance(each, SetAside) else each for each in at_once]
    assert Counter(records_of(PBS, text)) == Counter(unbounded)


def test_other_records_are_skipped_by_kind():
    text = line("a") + line("c") + bare("R") + line("S", job="7[].head") + line(job="7[].head")
    assert records_of(PBS, text) == [*map(Skipped, ["a", "c", "R", "array parent", "array parent"]), Carry("")]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Brussels", "Asia/Tokyo"])
def test_the_last_start_without_an_end_is_provisional_whatever_the_zone(zone):
    starts = line("S", start=NOON - 60, at="12:59:00") + line("S", start=NOON, at="13:00:00")
    run = only(starts + bare("Q", "9.head", at="13:30:00"), zone=zone)
    assert (run.provisional, run.key, run.attempt, run.seen_at) == (True, KEY, NOON * 1000, (NOON + 1800) * 1000)
    assert (run.result, run.cores, run.core_ms, run.wait_ms) == (Result.RUNNING, None, None, None)


def test_starts_beyond_the_memory_bound_are_given_early(monkeypatch):
    monkeypatch.setattr(state, "_START_CHARACTERS_HELD", 2000)
    runs = read("".join(line("S", job=f"{number}.head") for number in range(20)))
    assert [run.job_id for run in runs] == [str(number) for number in range(20)]


@pytest.mark.parametrize("prefix", ["", "20240305:", "Mar  5 12:00:00 head torque: "])
def test_prefixes_banners_and_crlf_change_nothing(prefix):
    text = f"Welcome\n$ cat 20240305\n\n{prefix}{line()}\n".replace("\n", "\r\n")
    assert PBS.recognises(text)
    assert read(text) == read(line())


def test_server_logs_are_not_recognised():
    assert not PBS.recognises("03/05/2024 12:00:00;0008;PBS_Server;Job;812.head;Job Queued\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line(words="jobname=x start=5"), "appears twice"),
        (line(words="jobname=x exec_host=a/0 exec_host=a/0-9"), "appears twice"),
        (line().replace(f"end={NOON}", "end=0"), "no end time"),
        (line(start="soon"), "not a time"),
        (line(start=NOON + 5), "before it starts"),
        (line()[:120] + bare("Q"), "same line"),
        (line(words="jobname=" + "x" * limits.RECORD_BYTES.value), "bytes long"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_set_aside_and_the_next_is_read(text, cause):
    bad, good = sorted(read(text + line(job="9.head")), key=lambda record: isinstance(record, Run))
    assert cause in bad.cause
    assert (bad.line, bad.key, bad.at, good.job_id) == (1, KEY, NOON * 1000, "9")


def test_a_last_line_cut_anywhere_is_set_aside():
    text = line().rstrip()
    run, cut = read(text)
    assert (run, cut.is_cut) == (only(line()), True)
    for length in range(3, len(text)):
        assert only(text[:length]).is_cut
    assert only(text[:100])[2:4] == (KEY, NOON * 1000)
    assert only(text[:-30], zone="Asia/Tokyo")[2:4] == (KEY, NOON * 1000)


def test_a_cut_file_warns_until_it_is_loaded_whole_as_more_than_one_record_may_be_lost(site):
    whole = line(job="9.head") + line("S") + line()
    site.imported(whole[:-30])
    site.imported(line("S"))
    assert site.codes()[-1] == "RECORDS_SET_ASIDE"
    site.imported(whole)
    assert (site.codes(), round(site.total() * 3600)) == ([], 800)


def test_damage_loses_no_line_in_silence():
    chance = random.Random(1)
    words = "exec_host=a/0-3,5+b/0*2 exec_vnode=(a:ncpus=5)+(b:ncpus=2) Resource_List.nodes=2:ppn=2:gpus=1"
    log = [line()]
    for number in range(3000):
        text = list(line(chance.choice("ERS"), words, job=f"{number}.head"))
        for _ in range(3):
            text[chance.randrange(len(text) - 1)] = chance.choice([*" =;:+-*/\"'()²\0", "", "9" * 30])
        log.append("".join(text))
    *records, _ = records_of(PBS, "".join(log))
    assert len(records) == len(log)


def unknown_stretches(text):
    return [record.stretch for record in records_of(PBS, text) if isinstance(record, LoadFinding)]


def test_attempts_that_torque_reran_give_one_finding_from_their_start():
    starts = line("S", start=NOON - 7200, at="10:00:00") + line("S", job="9.head", start=NOON - 3600, at="11:00:00")
    text = starts + bare("R", at="11:30:00") + bare("R", "9.head") + line("S", start=NOON)
    assert unknown_stretches(text) == [((NOON - 7200) * 1000, NOON * 1000 + 1)]


def test_a_rerun_attempt_that_began_in_an_earlier_file_reaches_back_a_week():
    assert unknown_stretches(bare("R") + line("S", start=NOON)) == [((NOON - 7 * 86_400) * 1000, NOON * 1000 + 1)]


@pytest.mark.parametrize(
    "text",
    [
        line("S", start=NOON - 5, at="11:59:55") + bare("R") + line("S", start=NOON),
        line("S", at="11:58:20") + line() + bare("R") + line("S", start=NOON),
        line("S", at="11:58:20") + bare("R") + line() + line("S", start=NOON),
        line("S", at="11:58:20") + line("R", f"{PRO} exec_host=a/0") + line("S", start=NOON),
    ],
    ids=["a failed start", "its E before", "its E after", "PBS Pro"],
)
def test_a_rerun_that_lost_no_usage_gives_no_finding(text):
    assert unknown_stretches(text) == []


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_an_attempt_whose_start_rerun_and_restart_lie_in_three_files_blocks_until_it_has_an_end(site, order):
    def early(text):
        return text.replace(f"ctime={NOON - 500}", f"ctime={NOON - 9000}")

    first = line("S", start=NOON - 7200, at="10:00:00")
    files = [early(first), bare("R", at="11:00:00"), early(line("S", at="11:58:20") + line())]
    for place in order:
        site.imported(files[place])
    [finding] = site.get("findings")["rows"]
    assert (finding["code"], finding["at"], site.codes()) == (
        "AMOUNT_UNKNOWN",
        "2024-03-05T10:00:00Z",
        ["PARTIAL_MEASURE"],
    )

    ended = line("R", f"{PRO} exec_host=a/0", start=NOON - 7200, at="11:00:00").replace(
        f" end={NOON}", f" end={NOON - 3600}"
    )
    site.imported(early(ended))
    assert (site.get("findings")["rows"], site.codes()) == ([], [])


def test_a_job_that_could_not_be_started_on_any_host_held_nothing():
    def amounts(status):
        words = f"{TORQUE} Resource_List.nodes=8:ppn=24:gpus=1 Resource_List.mem=1gb"
        run = only(line(words=words, status=status).replace(f" {USED}", ""))
        return run.core_ms, run.node_ms, run.gpu_ms, run.memory_mib_ms, run.requested_memory_kib

    assert amounts(-3) == (0, 0, 0, 0, 2**20)
    assert amounts(1) == (None, None, 800_000, 102_400_000, 2**20)
