"""Backups, checks and removing data."""

import io
import json
import zipfile

import pyarrow.parquet
import pytest

from corehours.service.loading import Loading
from support.command import corehours, serving
from support.everything import PRICES, answers, fill
from support.records import acct, job
from support.site import Site, answer, refusal


def restore(site, content, **options):
    return site.http.post("/v1/restorations", params=options, content=content)


def rezipped(backup, change):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(backup)) as old, zipfile.ZipFile(output, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return output.getvalue()


def test_a_backup_answers_identically_on_the_other_engine_and_back(tmp_path, postgres_url):
    with Site(tmp_path / "first", timezone="Asia/Kolkata", **PRICES) as site:
        fill(site, "lsf", "moab", "own")
        odd = {"name": 'a,"b"\\N\r\n{é}', "account": "", "on": {'x,"y"': 1, "NULL": 2}}
        site.load(job("2024-02-28T10:00", "2024-03-02T10:00", **odd), job(start=None), cluster="lsf")
        reader = site.token()
        expected, backup = answers(site, headers=reader), site.http.get("/v1/backup").content
    for name, database_url in (("second", postgres_url), ("third", None)):
        with Site(tmp_path / name, database_url=database_url, **PRICES) as site:
            answer(restore(site, backup))
            assert answers(site, headers=reader) == expected
            assert answer(site.http.post("/v1/checks"))["faults"] == []
            backup = site.http.get("/v1/backup").content


def test_a_restore_that_cannot_be_right_changes_nothing(site):
    site.load(job(cores=2))
    backup = site.http.get("/v1/backup").content
    site.load(job(cores=3))
    assert refusal(restore(site, backup))[:2] == (409, "ALREADY_EXISTS")

    def manifest(**changes):
        return lambda name, data: json.dumps(json.loads(data) | changes) if name == "backup.json" else data

    cut = rezipped(backup, lambda name, data: data[:-20] if name == "runs.parquet" else data)
    for content in (b"", backup[:-100], cut, rezipped(backup, manifest(format=999))):
        assert refusal(restore(site, content, replace=True))[:2] == (422, "BAD_INPUT")
        assert site.total() == 5
    answer(restore(site, backup, replace=True))
    assert site.total() == 2


def test_the_commands_back_up_a_running_server_as_plain_parquet(tmp_path):
    with serving():
        corehours("import", "--cluster", "c1", "-", stdin=acct(job(cores=2), job(cores=3)))
        corehours("backup", tmp_path / "copy")
        assert "sound" in corehours("check").stdout
    assert sorted(pyarrow.parquet.read_table(tmp_path / "copy" / "runs.parquet")["cores"].to_pylist()) == [2, 3]
    corehours("restore", tmp_path / "copy", data=tmp_path / "new")
    assert json.loads(corehours("usage", "--output", "json", data=tmp_path / "new").stdout)["total"]["coreHours"] == 5


@pytest.mark.parametrize(
    "damage",
    ["UPDATE daily SET ended = ended + 1", "DELETE FROM monthly", "DELETE FROM slots", "DELETE FROM log_days"],
)
def test_a_check_finds_a_roll_up_that_does_not_match_and_mends_it(site, damage):
    fill(site, "lsf", "moab", "own")
    before = site.get("usage")
    with site.service.engine.writing(None) as session:
        session.run(damage)
    assert len(faults := answer(site.http.post("/v1/checks"))["faults"]) == 1
    verdict = answer(site.http.post("/v1/checks?repair=true"))
    assert (verdict["repaired"], verdict["faults"], site.get("usage")) == (faults, [], before)


def test_forgetting_a_span_takes_whole_runs_by_their_end(site):
    crossing = job("2024-02-29T23:00", "2024-03-01T01:00", cores=10)
    site.load(job("2024-02-10T10:00", "2024-02-10T11:00"), crossing, job("2024-03-31T23:00", "2024-04-01T01:00", 100))
    site.load(job(cores=1000), cluster="c2")
    assert answer(site.http.delete("/v1/clusters/c1?period=2024-03&dryRun=true"))["runs"] == 1
    assert site.total() == 1221
    answer(site.http.delete("/v1/clusters/c1?period=2024-03"))
    assert site.by_key(groupBy="cluster") == {"c1": 201, "c2": 1000}
    assert answer(site.http.post("/v1/checks"))["faults"] == []
    assert (site.load(crossing).new, site.total()) == (1, 1221)


def test_forgetting_a_cluster_leaves_no_trace_in_any_report(tmp_path, database_url):
    with Site(tmp_path / "site", database_url=database_url, **PRICES) as site:
        fill(site, "lsf", "moab", "own")
        before = answers(site)
        fill(site, "old-lsf", "old-moab", "old", cores=2)
        answers(site)
        for cluster in ("old-lsf", "old-moab"):
            answer(site.http.delete(f"/v1/clusters/{cluster}"))
        assert answers(site) == before


def test_the_command_says_what_it_will_forget_and_asks():
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(), job()))
    declined = corehours("forget", "--cluster", "c1", stdin=b"n\n", status=1)
    assert "2 runs" in declined.stdout + declined.stderr
    assert "c1" in corehours("clusters").stdout
    corehours("forget", "--cluster", "c1", "-y")
    assert "c1" not in corehours("clusters").stdout


def test_what_a_forgotten_span_took_is_missed_until_it_is_loaded_again(site):
    daily = [job(f"2024-03-{day:02}T10:00", f"2024-03-{day:02}T11:00") for day in range(1, 12)]
    site.load(*daily, long := job("2024-03-03T00:00", "2024-03-06T12:00"))
    for _ in range(2):
        answer(site.http.delete("/v1/clusters/c1?period=2024-03-06"))
    days = ("2024-03-02", "2024-03-04", "2024-03-06", "2024-03-07")
    assert [site.codes(period=day) for day in days] == [[], ["FORGOTTEN"], ["NOT_COVERED", "FORGOTTEN"], []]
    assert site.codes() == ["NOT_COVERED"]
    assert [row["code"] for row in site.get("findings")["rows"]] == ["FORGOTTEN", "GAP"]
    site.load(*daily, long)
    assert (site.codes(period="2024-03-04"), site.get("findings")["rows"]) == ([], [])


def test_a_restore_revives_no_revoked_token_and_drops_none_whose_name_is_taken(site, tmp_path):
    revoked, first = site.token("gone"), site.token("portal")
    saved = site.http.get("/v1/backup").content
    site.http.delete("/v1/tokens/gone").raise_for_status()
    answer(site.http.post("/v1/restorations", content=saved))
    assert [site.ask("clusters", headers=token).status_code for token in (revoked, first)] == [401, 200]
    with Site(tmp_path / "other") as other:
        second = other.token("portal")
        answer(other.http.post("/v1/restorations", content=saved))
        assert [other.ask("clusters", headers=token).status_code for token in (first, second)] == [200, 200]


def test_a_restore_in_the_middle_of_a_poll_loses_nothing_that_the_logs_hold(embedded, tmp_path, monkeypatch):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job(cores=1)))
    embedded.restart(clusters={"c1": {"scheduler": "LSF", "logs": [str(log)], "commands": False, "poll": "1h"}})
    answer(embedded.http.post("/v1/collections"))
    saved = embedded.http.get("/v1/backup").content
    log.write_bytes(log.read_bytes() + acct(job(cores=10)))
    answer(embedded.http.post("/v1/collections"))

    def restore_then_add(*arguments):
        monkeypatch.undo()
        answer(embedded.http.post("/v1/restorations?replace=true", content=saved))
        Loading.add(*arguments)

    log.write_bytes(log.read_bytes() + acct(job(cores=100)))
    monkeypatch.setattr(Loading, "add", restore_then_add)
    for _ in range(2):
        answer(embedded.http.post("/v1/collections"))
    assert embedded.total() == 111
