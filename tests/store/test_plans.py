"""PostgreSQL's plans, by what they read and not by how long they take."""

from datetime import UTC, datetime, timedelta

import psycopg

from corehours.store.engines.postgres_session import PostgresSession
from support.records import job
from support.site import Site


def after(**time):
    return (datetime(2023, 1, 1, tzinfo=UTC) + timedelta(**time)).isoformat()


def rows_read(plan):
    own = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0) + plan.get("Rows Removed by Join Filter", 0)
    return own * plan["Actual Loops"] + sum(map(rows_read, plan.get("Plans", ())))


def explaining(monkeypatch):
    """Collects how many rows each query on the runs or their roll-up reads."""
    counts, rows = [], PostgresSession.rows

    def explained(session, sql, values=None):
        if sql.lstrip().startswith("SELECT") and ("FROM runs" in sql or "FROM daily" in sql):
            [([found],)] = rows(session, f"EXPLAIN (ANALYZE, TIMING off, FORMAT json) {sql}", values)
            counts.append(rows_read(found["Plan"]))
        return rows(session, sql, values)

    monkeypatch.setattr(PostgresSession, "rows", explained)
    return counts


def test_a_load_that_outruns_the_statistics_does_not_pair_each_run_with_each(tmp_path, postgres_store_url, monkeypatch):
    runs = [job(job_id=number + 1) for number in range(5000)]
    with psycopg.connect(postgres_store_url, autocommit=True) as connection:
        connection.execute("ALTER TABLE runs SET (autovacuum_enabled = false)")
        with Site(tmp_path, database_url=postgres_store_url) as site:
            site.load(*(job("2020-01-01T10:00", "2020-01-01T11:00") for _ in range(500)), cluster="older")
            connection.execute("ANALYZE runs")
            site.load(*runs)
            counts = explaining(monkeypatch)
            assert site.load(*runs).unchanged == 5000
    assert 5000 < max(counts) < 20 * 5000


def test_a_page_of_one_users_jobs_does_not_read_the_others(tmp_path, postgres_store_url, monkeypatch):
    with Site(tmp_path, database_url=postgres_store_url) as site:
        site.load(*(job(user_name=f"user{number % 100}") for number in range(2000)))
        with psycopg.connect(postgres_store_url, autocommit=True) as connection:
            connection.execute("ANALYZE")
        counts = explaining(monkeypatch)
        assert len(site.get("jobs", user="user7")["rows"]) == 20
    assert 20 <= max(counts) < 500


def test_a_page_of_a_user_with_many_jobs_reads_few_of_them(tmp_path, postgres_store_url, monkeypatch):
    with Site(tmp_path, database_url=postgres_store_url) as site:
        site.load(*(job(submit=after(minutes=number)) for number in range(3000)))
        cursor = site.get("jobs", user="user01", first=1500)["next"]
        with psycopg.connect(postgres_store_url, autocommit=True) as connection:
            connection.execute("ANALYZE")
        counts = explaining(monkeypatch)
        assert len(site.get("jobs", user="user01", first=10, after=cursor)["rows"]) == 10
    assert 10 <= max(counts) < 500


def test_a_years_findings_do_not_pair_each_row_with_each_day(tmp_path, postgres_store_url, monkeypatch):
    with Site(tmp_path, database_url=postgres_store_url) as site:
        site.load(*(job(after(hours=at), after(hours=at + 1), user_name=f"user{at}") for at in range(0, 8000, 4)))
        with psycopg.connect(postgres_store_url, autocommit=True) as connection:
            connection.execute("ANALYZE")
        counts = explaining(monkeypatch)
        site.get("findings", period="2023")
    assert 2000 <= max(counts) < 30 * 2000


def test_a_run_is_found_by_its_id_without_reading_the_others(tmp_path, postgres_store_url, monkeypatch):
    with Site(tmp_path, database_url=postgres_store_url) as site:
        site.load(*(job() for _ in range(2000)))
        [wanted] = site.get("jobs", first=1)["rows"]
        with psycopg.connect(postgres_store_url, autocommit=True) as connection:
            connection.execute("ANALYZE")
        counts = explaining(monkeypatch)
        assert site.get("job", id=wanted["id"])["jobId"] == wanted["jobId"]
    assert 1 <= max(counts) < 20
