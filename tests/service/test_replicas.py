"""Real processes that share PostgreSQL and Redis."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from support.command import new_token, serving
from support.records import acct, job
from support.servers import Postgres
from support.site import answer, client
from support.stand_ins import Commands, eventually

JOBS_IN_A_FILE = 20


@pytest.fixture
def replicas(tmp_path):
    """Starts two."""
    with ExitStack() as stack:

        def start(**shared):
            token = new_token("admin", "--role", "admin", **shared)
            servers = [stack.enter_context(serving(data=tmp_path / name, **shared)) for name in "ab"]
            for server in servers:
                server.http = stack.enter_context(client(server.url, token))
                answer(server.http.get("/readyz"))
            return servers

        yield start


def used(server):
    total = answer(server.http.get("/v1/usage"))["total"]
    assert (total["coreHours"] or 0) == (total["jobsEnded"] or 0)
    return total["jobsEnded"] or 0


def test_nothing_is_lost_doubled_or_stale_while_a_replica_and_redis_die(replicas, postgres_url, redis):
    servers = doomed, survivor = replicas(database_url=postgres_url, redis_url=redis.url)
    files = [acct(*(job() for _ in range(JOBS_IN_A_FILE))) for _ in range(500)]
    acknowledged, sent, answers, done = {}, set(), [], threading.Event()

    def on(server, work):
        try:
            return work(server)
        except httpx.TransportError:
            assert server is doomed
            return work(survivor)

    def write(server):
        # Both writers send the same files, so that they also race for the same records.
        for number, content in enumerate(files):
            if done.is_set():
                return
            sent.add(number)
            on(server, lambda to, content=content: answer(to.http.post("/v1/clusters/c1/imports", content=content)))
            acknowledged.setdefault(number, time.monotonic())

    def read(server):
        while not done.wait(0.005):
            asked = time.monotonic()
            due = sum(at < asked - 1 for at in list(acknowledged.values()))
            answers.append((due * JOBS_IN_A_FILE, on(server, used), len(sent) * JOBS_IN_A_FILE))

    def wait_for_more():
        before = len(acknowledged) * JOBS_IN_A_FILE
        eventually(lambda: answers and answers[-1][0] > before)

    with ThreadPoolExecutor(4) as pool:
        working = [pool.submit(work, server) for work in (write, read) for server in servers]
        try:
            for mishap in (redis.kill, redis.start, doomed.kill, redis.kill, redis.start, done.set):
                wait_for_more()
                mishap()
        finally:
            done.set()
    for work in working:
        work.result()
    assert len({due for due, _, _ in answers}) > 3
    assert [(due, got, most) for due, got, most in answers if not due <= got <= most] == []
    assert used(survivor) == len(sent) * JOBS_IN_A_FILE
    assert answer(survivor.http.post("/v1/checks"))["faults"] == []


def test_a_load_and_a_revocation_show_in_the_other_replica_within_a_second(replicas, postgres_url, redis):
    first, second = replicas(database_url=postgres_url, redis_url=redis.url)
    reader = {"authorization": f"Bearer {new_token('reader', database_url=postgres_url)}"}
    eventually(lambda: second.http.get("/v1/usage", headers=reader).is_success)
    assert used(second) == 0
    answer(first.http.post("/v1/clusters/c1/imports", content=acct(job())))
    first.http.delete("/v1/tokens/reader")
    time.sleep(1)
    assert (used(second), second.http.get("/v1/usage", headers=reader).status_code) == (1, 401)


def test_one_replica_polls_and_another_takes_over_through_restarts_of_postgresql(replicas, tmp_path):
    polls, commands = tmp_path / "polls", Commands(tmp_path / "bin")
    commands.script("bqueues", f"echo $PPID >> {polls}; echo 'QUEUE_NAME PEND RUN PJOBS'; echo 'brief 0 0 0'")
    commands.prints("bhosts", "HOST_NAME STATUS MAX RUN RSV\nn1 ok 16 0 0")
    (tmp_path / "corehours.toml").write_text(
        f'[clusters.c1]\nscheduler = "lsf"\npoll = "1s"\ncommand_prefix = {json.dumps(commands.prefix)}'
    )

    def pollers():
        polls.write_text("")
        return set(eventually(lambda: len(names := polls.read_text().split()) >= 3 and names))

    with Postgres(tmp_path / "postgres") as postgres:
        servers = {str(server.pid): server for server in replicas(database_url=postgres.url)}
        assert len(pollers()) == 1
        postgres.stop()
        for server in servers.values():
            eventually(lambda server=server: server.http.get("/readyz").status_code == 503)
            assert server.http.get("/healthz").status_code == 200
        postgres.start()
        for server in servers.values():
            eventually(lambda server=server: server.http.get("/readyz").is_success)
            answer(server.http.post("/v1/clusters/c1/imports", content=acct(job())))
        [poller] = pollers()
        servers.pop(poller).kill()
        assert pollers() == set(servers)
        assert used(*servers.values()) == 2
