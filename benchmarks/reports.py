"""Asks a store every report, over its whole year."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import quote

import httpx
from asking import ask_anew, uncached
from harness import Cell, Store, timed

from corehours.api.rest.routes import REPORTS
from corehours.model.dimensions import Dimension
from corehours.model.questions import Filter, Page
from corehours.reports.jobs import Question
from corehours.reports.query.paging import Pager

_SETTINGS = """
currency = "EUR"
rates = [{{ core_hour = "0.02", gpu_hour = "0.90" }}]
budgets = [{{ name = "proj042", core_hours = 1e9, period = "{period}", where = {{ account = ["proj042"] }} }}]
clusters.big = {{ poll = "off", capacity = [{{ since = 2024-01-01, cores = {cores} }}] }}
"""
# The workload then fills the cluster now and then.
_CORE_DAYS_A_JOB = 1.9
_USER = "jobs?user=user0003"
_QUESTIONS = {
    "`usage` by month and queue": "usage?{span}&interval=month&groupBy=queue&measures=coreHours",
    "`usage` of the top 10 users by month": "usage?{span}&interval=month&groupBy=user&top=10&measures=coreHours",
    "One account's month by day": "usage?{month}&interval=day&account=proj042",
    "One day by hour": "usage?{day}&interval=hour&measures=coreHours",
    "A month's `statement`": "statement?{month}&groupBy=account",
    "`budgets`": "budgets",
    "A page halfway down one user's jobs": f"{_USER}&first=100&after={{cursor}}",
    "One job by its scheduler's id": "jobs?jobId={job_id}&first=1",
    "`findings`": "findings?{span}",
    "Wait percentiles by month": "usage?{span}&interval=month&measures=waitSecondsMedian,waitSecondsP95",
    "Rebuilt `saturation` by day": "saturation?cluster=big&{span}&interval=day",
    "Rebuilt `availability` by month": "availability?cluster=big&{span}&interval=month",
    "`usage` by host": "usage?{span}&groupBy=host&measures=coreHours",
    "Wasted core-hours by user": "usage?{span}&groupBy=user&measures=wastedCoreHours",
    "`dailyStatistics` by user": "daily-statistics?{span}&groupBy=user",
    "The 100 largest jobs": "jobs?{span}&orderBy=coreHours&first=100",
    "One run by its `id`": "job?id={id}",
}
_REQUIRED = {"cluster": "big", "type": "user", "dimension": "queue"}
_ENOUGH_SECONDS, _MOST_TURNS = 1.5, 21


def _seconds(client: httpx.Client, url: str) -> float | None:
    """The median of as many turns as there is time for. None if it is past the service's time limit."""
    turns: list[float] = []
    while sum(turns) < _ENOUGH_SECONDS and len(turns) < _MOST_TURNS:
        began = time.perf_counter()
        response = ask_anew(client, f"/v1/{url}{'' if '?' in url else '?'}")
        turns.append(time.perf_counter() - began)
        if response.is_error and response.json()["code"] == "TOO_SLOW":
            return None
        if response.is_error:
            raise SystemExit(f"{url}: {response.text}")
    return median(turns)


def _cursor_at(job: dict[str, str]) -> str:
    """Paging to there would take minutes."""
    question = Question(where=Filter({Dimension.USER: (job["user"],)}))
    submitted_at = round(datetime.fromisoformat(job["submittedAt"]).timestamp() * 1000)
    return Pager(Page(), question, object).cursor((submitted_at, "", 0, "", ""))


def _the_others(span: str) -> Iterator[str]:
    asked = {url.partition("?")[0] for url in _QUESTIONS.values()}
    for report in (each for each in REPORTS if each.path.removeprefix("/v1/") not in asked):
        given = [f"{each.name}={_REQUIRED[each.name]}" for each in report.parameters if each.required]
        given += [span for each in report.parameters if each.name == "period"]
        yield f"{report.path.removeprefix('/v1/')}?{'&'.join(given)}"


def questions(folder: Path, store: Store) -> Iterator[Cell]:
    span, month, day = ("2025", "2025-06", "2025-06-17") if store.days > 1 else ("2025-01-01", "2025-01", "2025-01-01")
    noon = "2025-07-02T12:00" if store.days > 1 else "2025-01-01T12:00"
    settings = folder / "site.toml"
    settings.write_text(_SETTINGS.format(period=span, cores=round(_CORE_DAYS_A_JOB * store.jobs / store.days)))
    with replace(store, settings=settings).serving() as client:
        times = {"span": f"period={span}", "month": f"period={month}", "day": f"period={day}"}
        job = uncached(client, f"/v1/{_USER}&until={noon}&first=1")["rows"][0]
        known = {"cursor": _cursor_at(job), "id": job["id"], "job_id": quote(job["jobId"])}
        for name, url in _QUESTIONS.items():
            yield Cell(name, _seconds(client, url.format(**times, **known)), "s")
        others = [_seconds(client, url) for url in _the_others(times["span"])]
        yield Cell(f"The slowest of the {len(others)} other reports", None if None in others else max(others), "s")
        yield Cell("The server's peak memory", client.peak_bytes() / 1e6, "MB")
    is_large = store.jobs > (10**6 if store.database_url else 10**7)
    yield Cell("CSV of jobs", _rows_a_second(store, times["month"] if is_large else ""), "rows/s")


def _rows_a_second(store: Store, span: str) -> float:
    lines: list[int] = []

    def read(client: httpx.Client) -> None:
        with client.stream("GET", f"/v1/jobs?format=csv&{span}") as response:
            lines.extend(chunk.count(b"\n") for chunk in response.raise_for_status().iter_bytes())

    with store.serving() as client:
        seconds = timed(partial(read, client))
    if not span and sum(lines) - 1 < store.jobs:
        raise SystemExit(f"The CSV has only {sum(lines):,} lines")
    return (sum(lines) - 1) / seconds
