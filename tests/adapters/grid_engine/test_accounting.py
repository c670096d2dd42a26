"""The captured file is Debian's 8.1.9. Its figures are those of qacct, and hand sums of slots times seconds."""

import json

import pytest

from corehours.adapters import registry
from corehours.adapters.input import lines
from corehours.model.records import LoadFinding, Run, SetAside, Skipped
from corehours.model.settings.declared import ClusterSettings
from support.grid_engine import T, record
from support.inputs import made_up
from support.reading import records_of
from support.site import answer

ACCOUNTING = registry.named("grid-engine-accounting")
CAPTURED = made_up("grid_engine/accounting")
HOUR_MS = 3_600_000


def read(content, kind=Run, **hints):
    return [each for each in records_of(ACCOUNTING, content, **hints) if isinstance(each, kind)]


def runs(*cases, **hints):
    """One for each set of fields."""
    found = read("".join(record(job_number=number, **fields) for number, fields in enumerate(cases, 1)), **hints)
    assert len(found) == len(cases)
    return found


def json_line(**fields):
    times = {"submission_time": (T - 600) * 10**6, "start_time": T * 10**6 + 250_999, "end_time": (T + 3600) * 10**6}
    names = {"owner": "ann", "group": "lab", "account": "sge", "qname": "all.q", "hostname": "n1", "job_name": "a:b"}
    usage = {"rusage": {"ru_stime": 0.5}, "eusage": {"cpu": 2.5, "maxvmem": 9e9, "maxrss": 2048.0}}
    usual = {"job_number": 7, "task_number": 0, **times, **names, "slots": 1, "failed": 0, "exit_status": 0}
    return json.dumps(usual | {"usage": usage} | fields, separators=(",", ":")) + "\n"


def test_the_captured_file_gives_the_figures_of_qacct(embedded):
    def seconds(measure, group):
        return {key: round(hours * 3600, 3) for key, hours in embedded.by_key(measure, groupBy=group).items() if hours}

    assert embedded.imported(CAPTURED)["setAside"] == 0
    assert seconds("coreHours", "user") == {"ada": 161, "bo": 82, "cy": 29}
    assert seconds("cpuHours", "account") == {"alpha": 2.617, "beta": 0.144}
    # Jobs 13 to 24, of which 17 has four tasks. Job 19 was deleted while it waited, and has no record.
    assert [embedded.total(count) for count in ("jobsEnded", "jobsNeverStarted")] == [14, 1]
    results = {(job["jobId"], job["result"]) for job in embedded.get("jobs")["rows"] if job["result"] != "COMPLETED"}
    assert results == {("16", "CANCELLED"), ("18", "FAILED"), ("20", "REQUEUED"), ("21", "TIMEOUT"), ("23", "FAILED")}
    [finding] = embedded.get("findings")["rows"]
    assert (finding["code"], "an attempt of 15" in finding["message"]) == ("AMOUNT_UNKNOWN", True)


def test_a_followed_job_gets_the_cpu_time_of_tasks_from_an_earlier_poll(embedded, tmp_path):
    log, captured = tmp_path / "accounting", CAPTURED.read_text().splitlines(keepends=True)
    embedded.restart(clusters={"c1": {"scheduler": "GRID_ENGINE", "logs": [str(log)], "commands": False}})
    # The header alone; then up to the second task of job 22; then all.
    for count in (4, 11, len(captured)):
        log.write_text("".join(captured[:count]))
        assert [row["error"] for row in answer(embedded.http.post("/v1/collections"))["rows"]] == [None]
    assert [round(embedded.total(measure) * 3600, 3) for measure in ("coreHours", "cpuHours")] == [272, 2.761]


def test_tasks_add_cpu_time_across_blocks_and_never_cores(monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_LINES", 1)
    monkeypatch.setattr(lines, "_PART_CHARACTERS", 1)
    # Old releases give a task no submit time.
    tasks = [record(slots=8, pe_taskid=f"1.n{host}", submission_time=0, cpu="10.5") for host in (2, 3)]
    [run] = read("".join(tasks) + record(slots=8))
    assert (run.core_ms, run.cpu_us, run.nodes, run.hosts) == (8 * HOUR_MS, 22_000_000, None, None)


def test_tasks_of_another_attempt_element_or_file_count_nothing():
    earlier = record(pe_taskid="1.n2", start_time=T - 9000, end_time=T - 8000)
    text = earlier + record(pe_taskid="1.n2", task_number=2) + record() + record(task_number=1)
    found = records_of(ACCOUNTING, text)
    assert [(run.job_id, run.cpu_us) for run in found if isinstance(run, Run)] == [("7", 10**6), ("7[1]", 10**6)]
    assert found.count(Skipped("task records whose job's own record does not follow")) == 2


def test_the_project_pays_and_else_an_account_that_was_given():
    found = runs({"account": "grant"}, {"account": "grant", "project": "NONE"}, {"project": "NONE"})
    assert [run.account for run in found] == ["optics", "grant", None]


def test_a_colon_in_a_name_or_a_category_moves_no_field():
    found = runs({"job_name": "a:12:b", "slots": 3}, {"category": "-l h_rt=2:00:00", "slots": 3})
    assert [(run.job_id, run.name, run.core_ms, run.time_limit_ms) for run in found] == [
        ("1", "a:12:b", 3 * HOUR_MS, None),
        ("2", "relax", 3 * HOUR_MS, 2 * HOUR_MS),
    ]


def test_gpus_are_counted_or_unknown():
    expected = {
        "NONE": 0,
        "-l gpu=2,h_rt=60 -pe smp 4": 2,
        "-l gpus=0.25 -pe smp 4": 1,
        "-l gpu=2(V100)": 2,
        "-l r_gpu=false": 0,
        "-l h_rt=60 -soft -l gpu=1": 0,
        "-scope global -hard -l ngpus=3 -scope global -soft -l gpu=1": 3,
        "-l gpu=true": None,
        "-l gpus=0.1": None,
        "-l gpu_type=a100": None,
        "-l gpu=1,ngpus=2": None,
        "-scope slave -hard -l gpu=1": None,
    }
    found = runs(
        *({"category": category, "slots": 4} for category in expected), settings=ClusterSettings(gpus_per_task=False)
    )
    assert [(run.gpus, run.uncounted_gpus) for run in found] == [(gpus, gpus is None) for gpus in expected.values()]


def test_a_parallel_jobs_gpus_are_unknown_until_the_site_says_whether_they_are_for_each_slot(embedded):
    log = record(category="-l gpu=2 -pe mpi 4", slots=4).encode()
    embedded.imported(log)
    assert (embedded.total("gpuHours"), embedded.codes(measures="gpuHours")) == (None, ["PARTIAL_MEASURE"])
    for per_slot, hours in ((True, 8), (False, 2)):
        embedded.restart(clusters={"c1": {"gpus_per_task": per_slot}})
        embedded.imported(log)
        assert embedded.total("gpuHours") == hours


def test_memory_is_for_each_slot_and_its_peak_is_of_the_same_kind():
    univa = "0:0:NONE:NONE:524288:0:login1:NONE:qsub a.sh:3600.1"
    found = runs(
        {"category": "-l h_vmem=2G"},
        {"category": "-l h_vmem=2G -pe smp 4", "slots": 4},
        {"category": "-l h_vmem=8G,mem_free=1.024m"},
        {"category": "-l m_mem_free=1.000G", "rest": univa},
        {"category": "-l h_vmem=INFINITY"},
    )
    expected = [(2 << 20, 1024), (8 << 20, None), (1000, None), (1 << 20, 512), (None, None)]
    assert [(run.requested_memory_kib, run.used_memory_kib) for run in found] == expected


def test_results_follow_the_failed_codes():
    killed = {"failed": 100, "exit_status": 137}
    expected = [
        ("REQUEUED", {"failed": 24}),
        ("REQUEUED", {"failed": 8, "start_time": 0, "end_time": 0}),
        ("FAILED", {"failed": 26, "start_time": 0, "end_time": 0}),
        ("FAILED", {"failed": 30, "exit_status": 100}),
        ("FAILED", {"failed": 100, "exit_status": 139}),
        ("NODE_FAILURE", {"failed": 19}),
        ("TIMEOUT", killed | {"category": "-l h_rt=3600"}),
        ("OUT_OF_MEMORY", killed | {"category": "-l h_rt=7200,h_vmem=1M"}),
        ("CANCELLED", killed | {"rest": "0:0:NONE:ann@login1:0:0"}),
        ("FAILED", killed | {"rest": "0:0:NONE:NONE:0:0"}),
    ]
    assert [run.result for run in runs(*(fields for _, fields in expected))] == [result for result, _ in expected]


def test_every_release_gives_the_same_run():
    milliseconds = {"submission_time": (T - 600) * 1000, "start_time": T * 1000 + 250, "end_time": (T + 3600) * 1000}
    oldest = record().replace(":0:0\n", "\r\n")
    univa = record(**milliseconds, rest="0:0:NONE:NONE:0:0:login1:/home/ann:qsub -l h_rt=1:0:0 a.sh:3599.75:9")
    first_json = json_line(usage={"usage": {"cpu": 1.0}})
    found = read(oldest + univa + first_json + json_line(pe_taskid="1.n2") + json_line(pe_taskid="NONE"))
    assert len({(run.key, run.attempt, run.user_name, run.queue) for run in found}) == 1
    assert [run.core_ms for run in found] == [HOUR_MS, *[HOUR_MS - 250] * 3]
    assert [(run.cpu_us, run.peak_memory_kib) for run in found] == [*[(10**6, None)] * 3, (5 * 10**6, 2)]


def test_an_attempt_with_no_times_is_a_doubt_unless_it_cannot_have_run():
    never = {"submission_time": 0, "start_time": 0, "end_time": 0}
    lost = record(job_number=8, failed=25, category="-l h_rt=600", **never) + record(job_number=9, failed=1, **never)
    [finding] = read(record() + lost + record(job_number=10, end_time=T + 7200), LoadFinding)
    assert "an attempt of 8," in finding.message
    assert finding.stretch == ((T + 3000) * 1000, (T + 7200) * 1000 + 1)


def test_bad_records_are_set_aside_with_their_cause():
    whole = record()
    causes = {
        whole[:70] + "\n": "of the 43 or more fields",
        record(slots="x"): "should be a number",
        whole[:8] + whole: "more fields before its job number",
        whole[: whole.index(":0.000000:NONE:1048576")] + whole: "the next one follows on the same line",
        whole[:-1] + whole: "the next one follows on the same line",
        f"{T}:acct:{whole}": "reporting file",
        f"# Version: 8.1.9\r{whole}": "carriage return",
        record(end_time=0): "a start and no end",
        record(start_time=0, cpu="50.0"): "no start time",
        record(slots=0): "no slots",
        record(slots=-1): "negative",
        record(end_time=T - 5): "before it starts",
        record(cpu="9" * 400): "impossibly large",
        json_line()[:90] + "\n": "not whole JSON",
        json_line(slots="4"): "slots",
        whole[:-12]: "no line end",
    }
    found = records_of(ACCOUNTING, record(job_number=1) + "".join(causes))
    assert [run.job_id for run in found if isinstance(run, Run)] == ["1"]
    set_aside = [each for each in found if isinstance(each, SetAside)]
    assert [each.line for each in set_aside] == list(range(2, 2 + len(causes)))
    for each, cause in zip(set_aside, causes.values(), strict=True):
        assert cause in each.cause and each.holds_usage and (each.at or each.around)


@pytest.mark.parametrize("head", [record(), json_line(), "$ cat accounting\n" + record(job_name="a:b")])
def test_it_is_recognised_without_its_header(head):
    assert registry.recognised(head) is ACCOUNTING


@pytest.mark.parametrize(
    ("head", "what"),
    [
        (f"# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n{T}:acct:{record()}", "`reporting`"),
        ('{"time":1709640000000000,"type":"acct",' + json_line()[1:], "`reporting`"),
        ("=" * 62 + "\nqname        all.q      \nhostname     node1      \n", "`qacct`"),
        ("PROJECT     WALLCLOCK         UTIME         STIME           CPU     MEMORY\n", "`qacct`"),
        ("job-ID  prior   name       user         state submit/start at     queue\n", "`qstat`"),
        (made_up("grid_engine/qstat-running.xml").read_text(), "`qstat`"),
    ],
    ids=["reporting", "reporting.jsonl", "qacct -j", "qacct -P", "qstat", "qstat -xml"],
)
def test_other_output_is_refused_with_what_to_import(head, what):
    assert registry.recognised(head) is None
    message = registry.unrecognised(head).message
    assert what in message and "common/accounting" in message
