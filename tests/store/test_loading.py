from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from corehours.model.enums import Result
from corehours.model.errors import Problem
from corehours.store.tables.about_store import note, noted
from corehours.store.tables.outcome import Outcome
from support.records import HOUR, acct, job, slot


def test_a_load_counts_what_is_new_updated_and_unchanged(site):
    running, ended = job(seen="2024-03-05T10:30", job_id=1), job(job_id=1)
    assert site.load(running, running, job(job_id=2)) == Outcome(new=2, unchanged=1)
    assert site.load(ended, job(job_id=2)) == Outcome(updated=1, unchanged=1)
    assert site.load(running) == Outcome(unchanged=1)


def test_a_missing_field_comes_from_the_next_best_copy_in_any_order(site):
    copies = [
        job(job_id=1, queue=None, account=None),
        job(job_id=1, seen="2024-03-05T10:40", queue="second", account=None),
        job(job_id=1, seen="2024-03-05T10:20", queue="third", account="third"),
    ]
    for number, order in enumerate(permutations(copies)):
        for copy in order:
            site.load(copy, cluster=f"c{number}")
    assert site.by_key(groupBy="queue,account,result") == {("second", "third", Result.COMPLETED): 6}


def test_of_two_copies_that_disagree_the_smaller_counts_with_one_finding(site):
    for cores in (8, 2, 8, 2):
        site.load(job(job_id=1, cores=cores, queue=f"queue{cores}"))
    assert site.by_key(groupBy="queue") == {"queue2": 2}
    with site.service.engine.reading() as session:
        [(message,)] = session.rows("SELECT message FROM findings")
    assert "28,800 core-seconds" in message


def test_the_slot_with_more_iterations_wins(site):
    open_slot, closed = slot(core_hours=3, quality=50), slot(core_hours=2, quality=120)
    assert [site.load(copy) for copy in (open_slot, closed, open_slot)] == [Outcome(1), Outcome(0, 1), Outcome(0, 0, 1)]
    assert site.total() == 2


def test_many_small_loads_leave_one_row_a_day_in_the_roll_up(site):
    for _ in range(5):
        site.load(job())
    with site.service.engine.reading() as session:
        assert session.rows("SELECT core_ms FROM daily") == [(5 * HOUR,)]


def test_concurrent_loads_of_the_same_runs_store_them_once(site):
    runs = [job() for _ in range(200)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda _: site.load(*runs), range(4)))
    assert (sum(outcome.new for outcome in outcomes), site.total()) == (200, 200)


def test_nul_in_a_name_is_stored_alike_on_both_engines(site):
    log = acct(job(name="a\0b", on={"n\0": 1}))
    assert (site.imported(log)["new"], site.imported(log)["unchanged"]) == (1, 1)
    [row] = site.get("jobs")["rows"]
    assert (row["name"], row["hosts"]) == ("a\ufffdb", ["n\ufffd"])


def test_a_failed_transaction_leaves_nothing(site):
    with pytest.raises(ZeroDivisionError), site.service.engine.writing(None) as session:
        note(session, "half", "done")
        raise ZeroDivisionError
    with site.service.engine.reading() as session:
        assert noted(session, "half") is None


def test_a_store_of_a_newer_format_is_refused(site):
    with site.service.engine.writing(None) as session:
        note(session, "format", "999")
    with pytest.raises(Problem, match="format 999"):
        site.restart()
