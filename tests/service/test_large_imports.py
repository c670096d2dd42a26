"""A log that loads in many blocks and batches must leave the store that its runs would, merged all at once."""

import gzip
import json
import random

import pytest
from xxhash import xxh3_128_hexdigest

from corehours.adapters import registry
from corehours.adapters.input import lines as text_lines
from corehours.model.enums import Result
from corehours.model.records import Run, SetAside
from corehours.service import imports, loading
from corehours.service.lost_records import describe_set_aside
from corehours.store.rollup import rollups
from support.command import corehours
from support.marks import few_then_thorough
from support.reading import records_of
from support.records import HOUR, acct, job, ms
from support.site import answer, refusal

LOG = acct(*(job() for _ in range(300)))


def untidy_log(chance):
    """Runs over a month's end, with reruns, copies that agree or not, and damage."""
    lines = []
    for number in range(1, 700):
        start = ms("2024-02-25") + chance.randrange(800_000) * 1000
        hours, user = chance.choice([0, 1, 5, 60]), f"user{chance.randrange(5)}"
        run = job(start, start + hours * HOUR, chance.randint(1, 9), job_id=number, submit=start - HOUR, user_name=user)
        later = job(run.ended_at + HOUR, run.ended_at + 2 * HOUR, job_id=number, submit=run.submitted_at)
        other = job(start, run.ended_at, 10, job_id=number, submit=run.submitted_at, user_name=user)
        variants = [[run, run], [run, other], [run._replace(result=Result.REQUEUED), later], [job(None, start)]]
        lines += [acct(each) for each in chance.choice([*variants, *[[run]] * 12])]
    lines += [b"not a record\n", lines[0][:150] + b"\n", acct(job(name="two\nlines")), acct(job(name="nul\0"))]
    chance.shuffle(lines)
    return lines


def stored(site, cluster):
    with site.service.engine.reading() as session:
        columns = ", ".join(name for name in Run._fields if name != "reader")
        return [
            sorted(map(repr, session.rows(f"SELECT {columns} FROM {table} WHERE cluster = '{cluster}'")))
            for table in ("runs", "run_copies")
        ]


@pytest.mark.parametrize("seed", few_then_thorough(1, [1, 0]))
def test_overlapping_untidy_logs_give_what_their_records_give(site, monkeypatch, seed):
    monkeypatch.setattr(text_lines, "BLOCK_CHARACTERS", 50_000)
    monkeypatch.setattr(loading, "_BATCH_ROWS", 300)
    monkeypatch.setattr(rollups, "_MANY_RUNS", 200)
    lines = untidy_log(random.Random(seed))
    for content in (b"".join(lines[:600]), b"".join(lines[300:])):
        receipt = site.imported(gzip.compress(content) if seed else content, "parts")
        records = records_of(registry.named("lsf-acct"), content)
        whole = site.load(*(record for record in records if isinstance(record, Run)), cluster="whole")
        assert (receipt["new"], receipt["updated"] + receipt["unchanged"]) == (
            whole.new,
            whole.updated + whole.unchanged,
        )
        aside = [describe_set_aside("upload", record) for record in records if isinstance(record, SetAside)]
        assert [warning["message"] for warning in receipt["warnings"]] == aside
    assert stored(site, "parts") == stored(site, "whole")
    assert site.by_day(cluster="parts") == site.by_day(cluster="whole")
    assert answer(site.http.post("/v1/checks"))["faults"] == []


def test_a_line_with_no_end_in_sight_is_set_aside_alone(embedded):
    receipt = embedded.imported(LOG + b"x" * (40 << 20) + b"\n" + acct(job()) + b"no record\n")
    assert receipt["new"] == 301
    assert [warning["message"].split(":")[0] for warning in receipt["warnings"]] == [
        "upload, line 301",
        "upload, line 303",
    ]


def by_digest(site, content, **options):
    return site.upload(b"", digest=xxh3_128_hexdigest(content), **options)


def test_a_log_is_known_by_its_digest_until_loading_it_could_change_something(site, monkeypatch):
    assert refusal(by_digest(site, LOG))[:2] == (404, "NOT_FOUND")
    site.imported(LOG)
    assert answer(by_digest(site, LOG, file="again")) | {"load": "3"} == site.imported(LOG, file="again")
    others = [{"cluster": "c2"}, {"timezone": "Asia/Tokyo"}, {"format": "pbs-log"}]
    assert [by_digest(site, LOG, **options).status_code for options in others] == [404] * 3
    assert site.upload(LOG, digest=xxh3_128_hexdigest(LOG)).status_code == 400
    with monkeypatch.context() as upgraded:
        upgraded.setattr("corehours.service.import_digests.fingerprint", lambda: "another release")
        assert by_digest(site, LOG).status_code == 404
    answer(site.http.delete("/v1/clusters/c1?period=2024-03"))
    assert by_digest(site, LOG).status_code == 404


def test_a_log_is_not_known_if_records_were_removed_while_it_loaded(embedded, monkeypatch):
    def load_then_forget(*arguments, load=imports._load):
        receipt = load(*arguments)
        answer(embedded.http.delete("/v1/clusters/c1"))
        return receipt

    monkeypatch.setattr(imports, "_load", load_then_forget)
    embedded.imported(LOG)
    assert by_digest(embedded, LOG).status_code == 404


def test_the_command_repeats_a_known_logs_warnings_and_strict_still_refuses_it(tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(LOG + b"not a record\n")
    first, again = (json.loads(corehours("import", "--cluster", "c1", "--output", "json", log).stdout) for _ in "12")
    assert again == first | {"new": 0, "unchanged": 300, "load": "2"}
    assert "line 301" in corehours("import", "--cluster", "c1", "--strict", log, status=1).stderr
