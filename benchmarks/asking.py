"""The time that the service adds to an answer."""

import json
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

import httpx
import workload
from harness import Row, Store, ratio, timed
from loading import load, log_of

_ACCOUNT = "/v1/usage?period=2025-06&interval=day&account=proj042&cluster=big"
_asked = count()


def ask_anew(client: httpx.Client, url: str) -> httpx.Response:
    """The cache tells questions apart by their text, and empty parameters change only that."""
    response = client.get(url + "&" * next(_asked))
    if "hit" in response.headers.get("cache-status", ""):
        raise SystemExit("The answer came from the cache")
    return response


def uncached(client: httpx.Client, url: str) -> Any:
    return ask_anew(client, url).raise_for_status().json()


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
    return ratio(what, *map(median, zip(*turns, strict=True)))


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
    return Row("A cached answer / bare Starlette", f"{ours:,.0f} / {bare:,.0f} a second", ours / bare)


def _under_load(folder: Path, store: Store, client: httpx.Client) -> Row:
    read, log = partial(uncached, client, _ACCOUNT), log_of(folder, "lsf-acct", store.jobs)
    idle, busy = [timed(read) for _ in range(200)], []
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(load, store, log, "--allow-copies", cluster="second")
        while not loaded.done():
            busy.append(timed(read))
        loaded.result()
    p99 = [quantiles(times, n=100, method="inclusive")[-1] for times in (busy, idle)]
    return ratio(f"p99 of {len(busy)} uncached reads during an import / when idle", *p99)


def service(folder: Path, store: Store) -> Iterator[Row]:
    with store.serving() as client:
        yield _cached(folder, client)
        command = timed(partial(store.run, "usage", "--period", "2025-06", "--measures", "coreHours"), 11)
        python = timed(partial(subprocess.run, [sys.executable, "-c", "import httpx"], check=True), 11)
        yield ratio('`corehours usage` / `python -c "import httpx"`', command, python)
        yield _under_load(folder, store, client)
