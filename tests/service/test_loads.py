"""Loads are remembered, and can be undone. A cluster can be renamed."""

import threading

import pytest

from corehours.service import loading
from support.command import corehours
from support.inputs import made_up
from support.records import HOUR, acct, job, ms
from support.site import Site, answer, refusal
from support.stand_ins import Commands

AT = "2024-03-05T12:00"
# In this order, each changes what the one before it stored.
HISTORIES = {
    "a resize": ["pbs/released-nodes.log:-1", "pbs/released-nodes.log"],
    "a requeue": ["slurm/requeued.sacct:2", "slurm/requeued.sacct"],
    "a restart": ["yarn/restart/apps-before.json", "yarn/restart/apps-after.json", "yarn/restart/apps-ended.json"],
    "a queue's name": ["yarn/short-queue-name/apps.json", "yarn/short-queue-name/scheduler.json"],
    "a list": ["lsf/volclava/requeue-bjobs.json", "lsf/volclava/requeue.acct"],
    "samples": ["lsf/volclava/held-bqueues.txt", "lsf/volclava/suspended-bqueues.txt", "lsf/bparams-a.txt"],
    "another scheduler": ["pbs/suspended.log", "moab/profile-user.xml", "moab/events.Fri_Jun_14_2024"],
}
_ASKED = {
    "usage": {"groupBy": "queue,result", "interval": "day", "measures": "coreHours,jobsSubmitted,jobsEnded"},
    **{name: {} for name in ("jobs", "clusters", "findings", "queues", "parameters")},
}


def content(name):
    """After a colon: how many of its lines, or with -1 the last."""
    path, _, count = name.partition(":")
    lines = made_up(path).read_bytes().splitlines(keepends=True)
    return b"".join(lines[-1:] if count == "-1" else lines[: int(count) + 4] if count else lines)


def answers(site):
    return {name: site.get(name, **asked) for name, asked in _ASKED.items()}


def undo(site, load):
    return site.http.delete(f"/v1/loads/{load}")


@pytest.mark.parametrize("history", HISTORIES)
def test_undo_leaves_the_answers_of_a_store_that_never_saw_the_load(site, history):
    before = []
    for minute, name in enumerate(HISTORIES[history]):
        at = {"at": "2026-12-29T10:09:35Z" if "bjobs" in name else f"{AT[:-1]}{minute}"}
        before.append((answers(site), site.imported(content(name), **at)["load"]))
    backup = site.http.get("/v1/backup").content
    answer(site.http.post("/v1/restorations", params={"replace": True}, content=backup))
    for expected, load in reversed(before):
        assert answers(site) != expected
        answer(undo(site, load))
        assert answers(site) == expected
        assert answer(site.http.post("/v1/checks"))["faults"] == []
    assert site.get("loads")["rows"] == []


def test_a_load_that_later_ones_rest_on_names_them(site):
    first, second = job(), job("2024-03-06T10:00", "2024-03-06T11:00")
    loads = [site.imported(acct(*runs), file=f"{len(runs)}.acct")["load"] for runs in ([first], [first, second])]
    apart = site.imported(acct(job("2024-03-07T10:00", "2024-03-07T11:00", 5)))["load"]
    status, code, message = refusal(undo(site, loads[0]))
    assert (status, code, f'{loads[1]} ("2.acct")' in message, site.total()) == (409, "CANNOT_UNDO", True, 7)
    for load, left in ((loads[1], 6), (loads[0], 5)):
        answer(undo(site, load))
        assert site.total() == left
    assert [row["id"] for row in site.get("loads")["rows"]] == [apart]
    assert refusal(undo(site, loads[0]))[1] == refusal(undo(site, "x"))[1] == "NOT_FOUND"


def test_a_load_is_remembered_with_who_made_it(site):
    importer = site.token("nightly", role="importer")
    log = acct(job(), job(end="2024-03-05T15:00")) + b"garbage\n"
    route = "/v1/clusters/c1/imports?file=lsb.acct.1&timezone=Europe/Brussels"
    answer(site.http.post(route, content=log, headers=importer))
    [row] = site.get("loads", cluster="c1")["rows"]
    assert row | {"loadedAt": None} == {
        "id": "1",
        "cluster": "c1",
        "name": "lsb.acct.1",
        "loadedAt": None,
        "loadedBy": "nightly",
        "timezone": "Europe/Brussels",
        "since": "2024-03-05T10:00:00Z",
        "until": "2024-03-05T15:00:00Z",
        "new": 2,
        "updated": 0,
        "unchanged": 0,
        "setAside": 1,
    }
    assert site.ask("loads", site.token(users=["user01"])).status_code == 403
    assert site.get("loads", headers=site.token("other", clusters=["c2"]))["rows"] == []
    assert site.http.delete("/v1/loads/1", headers=importer).status_code == 403


def test_a_refusal_after_the_first_batch_leaves_nothing(site, monkeypatch):
    monkeypatch.setattr(loading, "_BATCH_ROWS", 10)
    own, copied = [job() for _ in range(10)], [job() for _ in range(30)]
    site.imported(acct(*copied), "other")
    assert refusal(site.upload(acct(*own, *copied)))[1] == "WOULD_DOUBLE"
    assert (site.by_key(groupBy="cluster"), len(site.get("loads")["rows"])) == ({"other": 30}, 1)


def test_an_import_that_a_restore_overtakes_fails(site, monkeypatch):
    site.imported(acct(job()))
    backup, commit = site.http.get("/v1/backup").content, loading.Loading.commit
    restored = threading.Event()

    def commit_and_restore(self, *ends_file):
        commit(self, *ends_file)
        if not restored.is_set():
            restored.set()
            self.flush()
            assert site.codes(period="2024-03-05") == ["POSSIBLY_LOST"]
            answer(site.http.post("/v1/restorations", params={"replace": True}, content=backup))

    monkeypatch.setattr(loading, "_BATCH_ROWS", 10)
    monkeypatch.setattr(loading.Loading, "commit", commit_and_restore)
    assert "Import the file again" in refusal(site.upload(acct(*(job() for _ in range(30)))))[2]
    assert site.total() == 1


def test_a_cluster_that_is_renamed_in_the_settings_is_refused_until_it_is_renamed_in_the_store(site, tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job(cores=3)))
    commands = Commands(tmp_path / "bin")
    commands.prints("bqueues", "QUEUE_NAME PEND RUN\nbrief 0 0")
    commands.prints("bhosts", "HOST_NAME STATUS MAX RUN\nn1 ok 8 0")
    cluster = {"scheduler": "LSF", "logs": [str(log)], "command_prefix": commands.prefix}

    def poll_log():
        return next(row for row in answer(site.http.post("/v1/collections"))["rows"] if row["source"] == "logs")

    site.restart(clusters={"alpha": cluster})
    limited = site.token(clusters=["alpha"])
    assert poll_log()["new"] == 1
    site.restart(clusters={"beta": cluster})
    assert "rename-cluster alpha beta" in poll_log()["error"]
    assert site.by_key(groupBy="cluster") == {"alpha": 3}

    answer(site.http.post("/v1/clusters/alpha/renamings", params={"to": "beta"}))
    log.write_bytes(log.read_bytes() + acct(job(cores=2)))
    polled = poll_log()
    assert (polled["error"], polled["new"], polled["unchanged"]) == (None, 1, 0)
    assert site.by_key(groupBy="cluster", headers=limited) == {"beta": 5}
    assert answer(site.http.post("/v1/checks"))["faults"] == []

    newest = next(row for row in site.get("loads")["rows"] if row["name"] == "logs")
    answer(undo(site, newest["id"]))
    assert (site.total(), poll_log()["new"]) == (3, 1)


def test_a_name_that_has_records_is_not_taken(site):
    for name in ("alpha", "beta"):
        site.imported(acct(job()), name)
    assert refusal(site.http.post("/v1/clusters/alpha/renamings", params={"to": "beta"}))[1] == "ALREADY_EXISTS"


def test_the_commands(tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job(), job(ms("2024-03-20"), ms("2024-03-20") + HOUR)))
    corehours("import", "--cluster", "c1", log)
    assert "--allow-copies" in corehours("import", "--cluster", "c2", "--create", log, status=1).stderr
    assert "c1 is now hpc" in corehours("rename-cluster", "c1", "hpc").stdout
    assert "lsb.acct" in corehours("loads", "--cluster", "hpc").stdout
    assert "Accepted 3 findings" in corehours("accept", "--code", "gap", "--period", "2024-03", "--note", "new").stdout
    for command in (("undo", "1"), ("forget", "--cluster", "hpc")):
        assert "--yes" in corehours(*command, stdin=b"y\n", status=1).stderr
    assert "Undone" in corehours("undo", "1", "--yes").stdout
    with Site(tmp_path / "data") as site:
        assert site.get("clusters")["rows"] == []
