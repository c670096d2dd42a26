"""Real logs, against totals that were worked out apart from this code."""

from decimal import Decimal

import pytest

from corehours.adapters.lsf import FORMATS
from corehours.model.enums import Result
from corehours.model.records import Change, Run, Skipped
from support.lsf import read_each_cut
from support.marks import few_then_thorough
from support.reading import records_of
from support.samples import sample

ACCT = FORMATS[0]

# Records, DONE, EXIT, never started, slots, wall, slot-seconds, user CPU, system CPU, wait, largest memory in KiB.
TOTALS = {
    "acct/lsf10.1-never-started.acct": "1 0 1 1 0 0 0 0 0 0 0",
    "acct/lsf10.108-array-range.acct": "1 0 1 1 0 0 0 0 0 0 0",
    "acct/lsf10.108-multicluster.acct": "82 41 41 0 202 5937 25619 16.854053 5.176393 3423 2053120",
    "acct/lsf5.1-serial.acct": "1 1 0 0 1 544 544 277.21 17.28 116839 310424",
    "acct/lsf7.06-array-parallel.acct": "1 0 1 0 16 16 256 0.472928 1.112830 3 2",
    "acct/lsf9.11-short-hosts.acct": "2 2 0 0 136 80736 5490048 11587688.46 1358.12 906 10725376",
    "volclava/mixed.acct": "18 9 9 2 21 164 251 0.467678 0.126335 70 6724",
    "volclava/newline-in-cwd.acct": "3 3 0 0 3 2 2 0.026914 0.020472 9 0",
    "written/edge-cases.acct": "8 4 4 1 14 30200 89200 62105 625 4620 2048",
}
STREAM = "acct/lsf10.1-finish2.stream"


def content(name):
    return sample(f"lsf/{name}").read_bytes()


def runs(name):
    return [record for record in records_of(ACCT, content(name)) if not isinstance(record, Skipped | Change)]


def total(records, field):
    return Decimal(sum(getattr(run, field) or 0 for run in records))


@pytest.mark.parametrize("name", TOTALS)
def test_the_totals_are_those_counted_independently(name):
    found = runs(name)
    assert all(isinstance(run, Run) for run in found)
    assert [
        len(found),
        sum(run.native_state == "DONE" for run in found),
        sum(run.native_state.startswith("EXIT") for run in found),
        sum(run.started_at is None for run in found),
        total(found, "cores"),
        total(found, "wall_ms") / 1000,
        total(found, "core_ms") / 1000,
        (total(found, "cpu_us") - total(found, "system_us")) / 1_000_000,
        total(found, "system_us") / 1_000_000,
        total(found, "wait_ms") / 1000,
        max(run.peak_memory_kib or 0 for run in found),
    ] == [Decimal(figure) for figure in TOTALS[name].split()]


@pytest.mark.parametrize("name", [*TOTALS, STREAM])
def test_a_log_is_recognised_and_reads_the_same_with_other_line_ends(name):
    assert ACCT.recognises(content(name).decode(errors="replace")[:65536])
    expected = records_of(ACCT, content(name))
    assert records_of(ACCT, content(name).replace(b"\n", b"\r\n")) == expected
    *records, cut = records_of(ACCT, content(name).rstrip())
    assert (records, cut.is_cut) == (expected, True)


@pytest.mark.parametrize("name", few_then_thorough(2, [STREAM, *TOTALS]))
def test_a_real_record_cut_anywhere_is_the_same_run_or_none(name):
    line = content(name).strip().split(b"\n")[0]
    whole = records_of(ACCT, line + b"\n")
    cuts = read_each_cut(line.decode(errors="replace"))
    assert {record for record in cuts if isinstance(record, Run)} <= set(whole)


def test_no_other_output_of_lsf_is_recognised():
    others = [path for path in sample("lsf").rglob("*.*") if path.suffix not in (".acct", ".stream")]
    assert others
    assert [path.name for path in others if ACCT.recognises(path.read_text("utf-8", "replace"))] == []


def test_a_stream_gives_each_job_once():
    run, skipped = records_of(ACCT, content(STREAM))
    assert (run.job_id, run.native_state, run.cores, run.wall_ms, run.cpu_us) == ("601", "DONE", 1, 2000, 61_990)
    assert skipped == Skipped("JOB_FINISH2")


def test_a_multicluster_log_keeps_hosts_exit_codes_and_destinations():
    found = runs("acct/lsf10.108-multicluster.acct")
    failed = [run for run in found if run.result is Result.FAILED]
    assert len({host for run in found for host in run.hosts}) == 21
    assert {run.exit_code for run in failed} == {127}
    assert (total(failed, "cores"), total(failed, "core_ms")) == (41, 42_000)
    assert {run.job_id: run.forwarded_to for run in found}["130"] == "lsf1"


def test_jobs_killed_while_pending():
    (job,) = runs("acct/lsf10.1-never-started.acct")
    assert (job.native_state, job.requested_cores, job.cpu_us, job.exit_code) == ("EXIT TERM_OWNER", 1, None, None)
    (elements,) = runs("acct/lsf10.108-array-range.acct")
    assert (elements.native_state, elements.job_id, elements.jobs) == ("EXIT TERM_ADMIN", "819[678-1000]", 323)


def test_parallel_jobs_of_older_releases():
    short, long = runs("acct/lsf9.11-short-hosts.acct")
    assert (short.cores, short.nodes, short.core_ms, short.time_limit_ms) == (128, 8, 5_167_104_000, 43_200_000)
    assert (long.cores, long.nodes, long.key, long.attempt) == (8, 4, short.key, short.attempt)
    (element,) = runs("acct/lsf7.06-array-parallel.acct")
    assert (element.job_id, element.nodes, element.exit_code) == ("436491[23]", 2, 255)


def test_volclava_fields_are_not_shifted():
    found = runs("volclava/mixed.acct")
    by_id = {run.job_id: run for run in found}
    assert {job_id for job_id in by_id if "[" in job_id} == {"3[1]", "3[2]", "3[3]", "3[4]"}
    assert {run.job_id for run in found if run.started_at is None} == {"4", "14"}
    assert (by_id["7"].name, by_id["7"].cores, by_id["13"].exit_code) == ("post", 1, 140)
    assert len({(run.key, run.attempt) for run in found}) == 18
