"""The time that answers take over HTTP."""

import json
import math
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlencode

import duckdb
import httpx
import psycopg
import workload
from harness import Row, Store, ratio, timed
from loading import load, log_of

_YEAR = "/v1/usage?period=2025&interval=month&measures=coreHours"
_ACCOUNT = "/v1/usage?period=2025-06&interval=day&account=proj042&cluster=big"
_USER = "/v1/jobs?user=user0003&first=100"
_SPREAD = f"""SELECT date_trunc('month', DATE '1970-01-01' + day::integer) AS month, {{0}},
        sum(cores * (least(ended_at, (day + 1) * 86400000) - greatest(started_at, day * 86400000))) / 3.6e6 AS hours
    FROM (SELECT *, {{1}} AS day FROM runs WHERE started_at IS NOT NULL) AS piece
    WHERE day >= {workload.SINCE // 86_400} AND day < {workload.UNTIL // 86_400} GROUP BY 1, 2"""
_YEARS = {
    "A year by month and queue": ("groupBy=queue", "queue", "{}"),
    "A year's top 10 users by month": (
        "groupBy=user&top=10",
        "user_name",
        """WITH spread AS MATERIALIZED ({}) SELECT * FROM spread
        WHERE user_name IN (SELECT user_name FROM spread GROUP BY 1 ORDER BY sum(hours) DESC LIMIT 10)""",
    ),
}
_asked = count()


def uncached(client: httpx.Client, url: str) -> Any:
    """The cache tells questions apart by their text, and empty parameters change only that."""
    response = client.get(url + "&" * next(_asked))
    if "hit" in response.raise_for_status().headers["cache-status"]:
        raise SystemExit("The answer came from the cache")
    return response.json()


def _plain(store: Store, column: str, outer: str) -> tuple[float, list[Any]]:
    """The seconds that it takes once the database is warm, and its rows."""
    series = "generate_series(started_at / 86400000, ended_at / 86400000)"
    if store.database_url:
        connection = psycopg.connect(store.database_url, options="-c jit=off -c work_mem=64MB")
    else:
        connection = duckdb.connect(store.folder / "corehours.duckdb", True, {"integer_division": True})
        series = f"unnest({series})"
    sql = outer.format(_SPREAD.format(column, series))
    with connection:
        rows = connection.execute(sql).fetchall()
        return timed(lambda: connection.execute(sql).fetchall(), 1 if store.database_url else 3), rows


def _points(client: httpx.Client, store: Store) -> dict[str, str]:
    # Halfway down the user's list. A cursor belongs to its question, whatever the size of the page.
    listing, cursor = _USER.replace("&first=100", ""), ""
    left = uncached(client, f"{_USER}&count=true")["count"] // 2
    while left > 0:
        cursor = "&after=" + uncached(client, f"{listing}&first={min(left, 10_000)}{cursor}")["next"]
        left -= 10_000
    return {
        "One account's month by day": _ACCOUNT,
        "A page halfway down one user's jobs": _USER + cursor,
        "One job by id": f"/v1/jobs?jobId={min(store.jobs // 2, 500_000)}",
    }


def questions(small: Store, large: Store) -> Iterator[Row]:
    points, years = [], {}
    for store in (small, large):
        with store.serving() as client:
            urls = _points(client, store)
            points.append({name: timed(partial(uncached, client, url), 21) for name, url in urls.items()})
            for name, (more, _, _) in _YEARS.items() if store is large else ():
                ask = partial(uncached, client, f"{_YEAR}&{more}")
                years[name] = timed(ask, 7), sum(row["coreHours"] for row in ask()["rows"] if not row.get("other"))
    for name, (_, column, outer) in _YEARS.items():
        seconds, rows = _plain(large, column, outer)
        if not math.isclose(sum(float(row[2]) for row in rows), years[name][1]):
            raise SystemExit(f"{name}: plain SQL gives another total")
        yield ratio(f"{name}, {large.size} / plain SQL", years[name][0], seconds, 0.1)
    for name in points[0]:
        yield ratio(f"{name}, {large.size} / {small.size}", points[1][name], points[0][name], 3)


def nested(store: Store) -> Row:
    month = 'during: {period: "2025-06"}'
    linked = f"""accounts(first: 50) {{
        rows {{ name usage({month}) {{ total {{ coreHours }} }} members({month}) {{ name }} }} }}"""
    grouped = f"""usage({month}, groupBy: [ACCOUNT, USER], first: 10000,
        where: {{account: {json.dumps(workload.PROJECTS[:50])}}})"""
    with store.serving() as client:

        def seconds(field: str) -> float:
            return timed(
                lambda: uncached(client, "/graphql?" + urlencode({"query": f"{{ {field} }} # {next(_asked)}"}))
            )

        turns = [(seconds(linked), seconds(f"{grouped} {{ rows {{ account user coreHours }} }}")) for _ in range(21)]
    what = f"Fifty accounts with their month's usage and members, {store.size} / `usage` by account and user"
    return ratio(what, *map(median, zip(*turns, strict=True)), 2)


def _requests_a_second(url: str, client: httpx.Client) -> float:
    command = ["wrk", "-t1", "-c32", "-d4s", "-H", f"Authorization: {client.headers['authorization']}", url]
    report = subprocess.check_output(command, text=True)
    if "Non-2xx" in report or "errors" in report:
        raise SystemExit(report)
    return float(re.search(r"Requests/sec: +([\d.]+)", report)[1])


def _cached(folder: Path, client: httpx.Client) -> Row:
    (body := folder / "answer.json").write_bytes(client.get(_ACCOUNT).content)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bare_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, Path(__file__).with_name("bare.py"), str(listener.fileno()), body]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                client.get(bare_url + _ACCOUNT).raise_for_status()
                urls = [f"{base}{_ACCOUNT}" for base in (client.base_url, bare_url)]
                rates = [[_requests_a_second(url, client) for url in urls] for _ in range(5)]
            finally:
                process.terminate()
    ours, bare = map(median, zip(*rates, strict=True))
    return Row("A cached answer / bare Starlette", f"{ours:,.0f} / {bare:,.0f} a second", ours / bare, least=0.6)


def _under_load(folder: Path, store: Store, client: httpx.Client) -> Row:
    read, log = partial(uncached, client, _ACCOUNT), log_of(folder, "lsf-acct", store.jobs)
    idle, busy = [timed(read) for _ in range(200)], []
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(load, store, log, "--allow-copies", cluster="second")
        while not loaded.done():
            busy.append(timed(read))
        loaded.result()
    p99 = [quantiles(times, n=100, method="inclusive")[-1] for times in (busy, idle)]
    return ratio(f"p99 of {len(busy)} uncached reads during an import / when idle", *p99, 5)


def service(folder: Path, store: Store) -> Iterator[Row]:
    with store.serving() as client:
        yield _cached(folder, client)
        command = timed(partial(store.run, "usage", "--period", "2025-06", "--measures", "coreHours"), 11)
        python = timed(partial(subprocess.run, [sys.executable, "-c", "import httpx"], check=True), 11)
        yield ratio('`corehours usage` / `python -c "import httpx"`', command, python, 3)
        yield _under_load(folder, store, client)
