"""The reporting zone changes only when someone means it."""

import json

import psycopg

from support.command import corehours
from support.records import acct, job
from support.site import Site

# In Tokyo this lies in February.
LATE_IN_JANUARY = "2024-01-31T20:00", "2024-01-31T21:00"
TOKYO = "Asia/Tokyo"


def january(**variables):
    asked = corehours("usage", "--period", "2024-01", "--measures", "coreHours", "--output", "json", **variables)
    return json.loads(asked.stdout)["total"]["coreHours"] or 0


def test_no_command_but_set_timezone_changes_it_in_a_store_with_records(database_url):
    store = {"database_url": database_url}
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(*LATE_IN_JANUARY)), **store)
    assert "corehours set-timezone Asia/Tokyo" in corehours("clusters", timezone=TOKYO, **store).stderr
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(*LATE_IN_JANUARY)), timezone=TOKYO, **store)
    assert "--yes" in corehours("set-timezone", TOKYO, status=1, **store).stderr
    assert january(**store) == 2
    corehours("set-timezone", TOKYO, "--yes", **store)
    assert january(**store) == 0


def test_the_first_load_gives_an_empty_store_its_zone():
    corehours("token", "list")
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(*LATE_IN_JANUARY)), timezone=TOKYO)
    assert january() == 0


def test_a_replica_whose_setting_differs_says_so_and_changes_nothing(tmp_path, postgres_store_url, redis, caplog):
    shared = {"database_url": postgres_store_url, "redis_url": redis.url}
    with Site(tmp_path / "a", timezone="UTC", **shared) as first:
        first.load(job(*LATE_IN_JANUARY))
        assert first.codes() == []
        with Site(tmp_path / "b", timezone=TOKYO, **shared) as second:
            assert "the store reports in UTC" in caplog.text
            assert (first.total(period="2024-01"), second.total(period="2024-01")) == (1, 1)
            assert (first.codes(), second.codes()) == ([], ["ZONE_DIFFERS"])
            first.http.put("/v1/timezone", params={"to": TOKYO}).raise_for_status()
            assert (first.total(period="2024-02"), first.codes()) == (1, ["ZONE_DIFFERS"])


def test_a_replica_that_lost_its_connections_still_counts_and_local_times_stay_in_the_stores_zone(
    tmp_path, postgres_store_url
):
    with Site(tmp_path / "a", database_url=postgres_store_url) as first:
        first.load(job())
        with psycopg.connect(postgres_store_url) as admin:
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            admin.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        with Site(tmp_path / "b", database_url=postgres_store_url, timezone=TOKYO) as second:
            sacct = "JobID|User|Start|End|State|NCPUS\n1|ann|2024-02-01T01:00:00|2024-02-01T02:00:00|COMPLETED|4\n"
            second.imported(sacct.encode(), "slurm")
            assert (second.total(period="2024-02"), "ZONE_DIFFERS" in second.codes()) == (4, True)
