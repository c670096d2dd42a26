"""What is particular to a sharded store. CITUS_URL names the cluster, and all tests of the store then run on it too."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from corehours.model.errors import Code, Problem
from support.citus import run
from support.everything import PRICES, answers, fill
from support.records import acct, job
from support.site import Site, answer, refusal

_BOTH = """{ rolledUp: usage { total { coreHours } } fromRuns: usage(groupBy: [HOST]) { total { coreHours } } }"""
_MOVE = "SELECT citus_move_shard_placement(%s, %s, %s, %s, %s, %s)"
_OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"


@pytest.fixture
def sharded(tmp_path, citus_url):
    with Site(tmp_path / "site", database_url=citus_url) as running:
        yield running


def jobs(count=40):
    """Of a core-hour each, and enough to reach every shard."""
    return [job() for _ in range(count)]


def totals(site):
    return {found["total"]["coreHours"] for found in site.graphql(_BOTH).values()}


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def commit_held_up(citus):
    """The second worker cannot prepare a commit. It gives a function that waits until the first has."""
    first, second = (citus.url_of(worker) for worker in citus.workers[:2])
    shards = "SELECT shardid FROM pg_dist_shard_placement JOIN pg_dist_shard USING (shardid)"
    [(shard,), *_] = run(
        citus.url,
        f"{shards} WHERE logicalrelid = 'shard_commits'::regclass AND (nodename, nodeport) = (%s, %s)",
        citus.workers[1],
    )
    with psycopg.connect(second, autocommit=True) as gate:
        gate.execute(
            f"""SET citus.enable_ddl_propagation = off; SET citus.enable_manual_changes_to_shards = on;
            CREATE OR REPLACE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
            CREATE CONSTRAINT TRIGGER waits AFTER UPDATE ON shard_commits_{shard} INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION wait();
            SELECT pg_advisory_lock(1)"""
        )
        yield lambda: wait_for(
            lambda: run(first, "SELECT 1 FROM pg_prepared_xacts WHERE database = current_database()")
        )


def test_the_runs_are_spread_over_the_workers_with_no_setting(sharded, citus):
    sharded.load(*jobs(200))
    by_worker = run(
        citus.url,
        """SELECT sum(result::bigint) FROM run_command_on_placements('runs', 'SELECT count(*) FROM %s')
        GROUP BY nodename, nodeport""",
    )
    assert len(by_worker) == len(citus.workers)
    assert all(count > 0 for (count,) in by_worker) and sum(count for (count,) in by_worker) == 200


def test_a_workers_address_is_refused(tmp_path, citus):
    with (
        pytest.raises(Problem, match="Give its coordinator"),
        Site(tmp_path, database_url=citus.url_of(citus.workers[0])),
    ):
        pass


def test_questions_during_loads_see_each_load_whole_or_not_at_all(sharded):
    sharded.load(*jobs())
    seen = []
    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(sharded.load, *jobs(), cluster=f"c{number % 2}") for number in range(20)]
        while not loads[-1].done():
            with sharded.service.engine.reading() as session:
                counts = ("SELECT count(*) FROM runs", "SELECT sum(runs_ended) FROM daily", "SELECT count(*) FROM runs")
                seen.append({session.rows(sql)[0][0] for sql in counts})
    assert [load.result().new for load in loads] == [40] * 20
    assert all(len(counts) == 1 for counts in seen) and len(set.union(*seen)) > 5


def test_a_worker_that_misses_the_second_phase_of_a_commit_is_brought_up_to_it(sharded, citus):
    sharded.load(*jobs())
    first = citus.url_of(citus.workers[0])
    with ThreadPoolExecutor(1) as pool, commit_held_up(citus) as until_prepared:
        load = pool.submit(sharded.load, *jobs())
        until_prepared()
        assert run(first, f"SELECT pg_terminate_backend(pid) {_OTHERS} AND starts_with(query, 'PREPARE TRANSACTION')")
    assert load.result().new == 40
    assert totals(sharded) == {80}
    assert answer(sharded.http.post("/v1/checks"))["faults"] == []


def test_a_commit_that_the_coordinator_never_made_counts_nowhere(sharded, citus):
    sharded.load(*jobs())
    lost = jobs()
    with ThreadPoolExecutor(1) as pool, commit_held_up(citus) as until_prepared:
        load = pool.submit(sharded.load, *lost)
        until_prepared()
        assert run(citus.url, f"SELECT pg_terminate_backend(pid) {_OTHERS} AND query = 'COMMIT' AND state = 'active'")
    assert load.exception().code == Code.UNAVAILABLE
    assert totals(sharded) == {40}
    assert sharded.load(*lost).new == 40
    assert totals(sharded) == {80}


def test_a_worker_that_is_away_gives_503_and_loses_nothing(sharded, citus):
    sharded.load(*jobs())
    log = acct(*jobs())
    with citus.away(citus.workers[0]):
        for response in (sharded.ask("usage"), sharded.upload(log)):
            assert refusal(response)[:2] == (503, "UNAVAILABLE")
    assert (sharded.imported(log)["new"], totals(sharded)) == (40, {80})


def test_the_cache_answers_and_a_token_is_revoked_while_a_worker_is_away(sharded, citus):
    sharded.load(*jobs())
    reader = sharded.token("old")
    known = answer(sharded.ask("usage", reader, period="2024-03"))
    with citus.away(citus.workers[0]):
        sharded.service.store_state.take()
        assert answer(sharded.ask("usage", reader, period="2024-03")) == known
        assert sharded.http.delete("/v1/tokens/old").status_code == 204
        assert refusal(sharded.ask("usage", reader, period="2024-03"))[0] == 401


def test_the_error_of_a_worker_that_dies_in_a_statement_is_no_fault_of_ours(sharded):
    with pytest.raises(Problem, match="cannot be used: EOF detected"), sharded.service.engine.writing("c1") as session:
        session.run("DO 'BEGIN RAISE internal_error USING MESSAGE = ''EOF detected''; END'")


def a_move(citus):
    """A shard of the runs, its worker, and another."""
    shards = "SELECT shardid, nodename, nodeport FROM pg_dist_shard_placement JOIN pg_dist_shard USING (shardid)"
    [(shard, *home), *_] = run(citus.url, f"{shards} WHERE logicalrelid = 'runs'::regclass")
    return shard, home, next(worker for worker in citus.workers if list(worker) != home)


def test_a_shard_that_moves_under_a_question_is_not_taken_for_empty(sharded, citus):
    sharded.load(*jobs())
    shard, home, other = a_move(citus)
    with pytest.raises(Problem, match="while a shard moves"), sharded.service.engine.reading() as session:
        run(citus.url, _MOVE, (shard, *home, *other, "block_writes"))
        session.rows("SELECT count(*) FROM runs")
    sharded.load(*jobs())
    assert totals(sharded) == {80}


def test_nor_is_one_whose_count_of_commits_arrives_before_its_runs(sharded, citus):
    sharded.load(*jobs())
    shard, home, other = a_move(citus)
    target, waiting = citus.url_of(other), "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with ThreadPoolExecutor(1) as pool, psycopg.connect(target, autocommit=True) as gate:
        # Its copy of the runs waits for the gate, and comes after that of the count.
        gate.execute(
            f"""SET citus.enable_ddl_propagation = off;
            CREATE OR REPLACE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
            CREATE OR REPLACE FUNCTION hold_up() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                IF to_regclass('runs_{shard}') IS NOT NULL THEN
                    SET LOCAL citus.enable_manual_changes_to_shards = on;
                    CREATE OR REPLACE TRIGGER waits BEFORE INSERT ON runs_{shard} EXECUTE FUNCTION wait();
                    ALTER TABLE runs_{shard} ENABLE ALWAYS TRIGGER waits;
                END IF; END $$;
            CREATE EVENT TRIGGER holds_up ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION hold_up();
            SELECT pg_advisory_lock(1)"""
        )
        move = pool.submit(run, citus.url, _MOVE, (shard, *home, *other, "block_writes"))
        wait_for(lambda: run(target, waiting))
        with pytest.raises(Problem, match="while a shard moves"), sharded.service.engine.reading() as session:
            gate.execute("SELECT pg_advisory_unlock(1); DROP EVENT TRIGGER holds_up")
            move.result()
            session.rows("SELECT count(*) FROM runs")
    assert totals(sharded) == {40}


def test_a_worker_that_has_lost_a_commit_gives_503_and_no_figure(sharded, citus):
    sharded.load(*jobs())
    run(citus.url, "UPDATE shard_commits SET commits = commits - 1 WHERE key = '1'")
    status, _, message = refusal(sharded.ask("usage"))
    assert (status, "restore a backup" in message) == (503, True)


def test_a_backup_moves_a_site_through_all_three_engines(tmp_path, citus_url, postgres_url):
    with Site(tmp_path / "first", **PRICES) as site:
        fill(site, "lsf", "moab", "own")
        site.load(*jobs(), cluster="lsf")
        reader = site.token()
        expected, backup = answers(site, headers=reader), site.http.get("/v1/backup").content
    for number, database_url in enumerate((citus_url, postgres_url, citus_url, None)):
        with Site(tmp_path / str(number), database_url=database_url, **PRICES) as site:
            answer(site.http.post("/v1/restorations", params={"replace": True}, content=backup))
            assert answers(site, headers=reader) == expected
            assert answer(site.http.post("/v1/checks"))["faults"] == []
            backup = site.http.get("/v1/backup").content
