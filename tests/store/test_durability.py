"""Real processes, killed at seeded random moments or left with no room on the disk."""

import random
import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress

import httpx
import pytest

from corehours.store.maintenance import migrations
from support.command import new_token, serving
from support.marks import thorough
from support.records import acct, job
from support.site import Site, answer, client, refusal

JOBS_IN_A_FILE = 200


def new_file():
    """Each job is 2 core-hours, and crosses a midnight."""
    return acct(*(job("2024-03-05T23:00", "2024-03-06T01:00") for _ in range(JOBS_IN_A_FILE)))


def sound_jobs(http):
    assert answer(http.post("/v1/checks"))["faults"] == []
    total = answer(http.get("/v1/usage"))["total"]
    assert (total["coreHours"] or 0) == 2 * (total["jobsEnded"] or 0)
    return total["jobsEnded"] or 0


@pytest.mark.parametrize(
    ("way", "database_url"),
    [("import", "duckdb"), ("poll", "postgresql"), *thorough(("poll", "duckdb"), ("import", "postgresql"))],
    indirect=["database_url"],
)
def test_a_server_that_is_killed_keeps_what_it_acknowledged(tmp_path, database_url, way):
    log, chance = tmp_path / "lsb.acct", random.Random(way)
    log.touch()
    (tmp_path / "corehours.toml").write_text(f'[clusters.c1]\nscheduler = "lsf"\nlogs = ["{log}"]\ncommands = false')
    token, written, acknowledged = new_token("admin", "--role", "admin", database_url=database_url), [], 0

    def deliver(http):
        if way == "import":
            answer(http.post("/v1/clusters/c1/imports", content=written[-1]))
        else:
            assert [row["error"] for row in answer(http.post("/v1/collections"))["rows"]] == [None]

    for last in (False, False, True):
        with serving(database_url=database_url) as server, client(server.url, token) as http:
            assert acknowledged <= sound_jobs(http) <= len(written) * JOBS_IN_A_FILE
            if written:
                deliver(http)
                assert sound_jobs(http) == len(written) * JOBS_IN_A_FILE
            if last:
                break
            killer = threading.Timer(chance.uniform(0.05, 0.8), server.kill)
            with suppress(httpx.TransportError):
                while True:
                    written.append(new_file())
                    if way == "poll":
                        with log.open("ab") as file:
                            file.write(written[-1])
                    deliver(http)
                    acknowledged = len(written) * JOBS_IN_A_FILE
                    if killer.ident is None:
                        killer.start()
    assert acknowledged


# The next format, as a later release might bring it. It says when it begins, and then takes a while.
MIGRATING = """
from corehours.cli.main import main
from corehours.store import store

def statements():
    yield "ALTER TABLE runs ADD COLUMN later bigint"
    print("begun", flush=True)
    while True:
        yield "UPDATE daily SET ended = ended + 1"

def migrate(session, indexed):
    for statement in statements():
        session.run(statement)

store.migrate, store.is_up_to_date = migrate, lambda _: False
main(["clusters"])
"""


def test_a_migration_that_is_killed_leaves_the_store_as_it_was(tmp_path, database_url, monkeypatch):
    with Site(tmp_path / "data", database_url=database_url) as site:
        site.imported(new_file())
    if database_url:
        monkeypatch.setenv("COREHOURS_DATABASE_URL", database_url)
    for pause in (0, 0.05, 0.3):
        with subprocess.Popen([sys.executable, "-c", MIGRATING], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"begun\n"
            time.sleep(pause)
            process.kill()
    step = ("ALTER TABLE runs ADD COLUMN later bigint", "ALTER TABLE runs DROP COLUMN later"), ()
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, step))
    with Site(tmp_path / "data", database_url=database_url) as site:
        assert sound_jobs(site.http) == JOBS_IN_A_FILE


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="It takes Linux to limit another process")
@pytest.mark.parametrize("then", ["room is made", "it is killed"])
def test_a_full_disk_refuses_a_load_and_loses_nothing(then):
    """A limit on the size of files fails a write part of the way through, as a full disk does."""
    token, acknowledged = new_token("admin", "--role", "admin"), 0
    with serving(request_log="false") as server, client(server.url, token) as http:
        answer(http.get("/readyz"))
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
        while (response := http.post("/v1/clusters/c1/imports", content=(content := new_file()))).is_success:
            acknowledged += JOBS_IN_A_FILE
            assert acknowledged < 100_000
        assert refusal(response)[:2] == (503, "UNAVAILABLE")
        if then == "room is made":
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            assert answer(http.post("/v1/clusters/c1/imports", content=content))["new"] == JOBS_IN_A_FILE
            acknowledged += JOBS_IN_A_FILE
        server.kill()
    with serving() as server, client(server.url, token) as http:
        assert sound_jobs(http) == acknowledged > 0
