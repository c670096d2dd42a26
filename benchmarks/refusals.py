"""Goes past each limit on a server whose memory is capped, and prints how quickly it refuses. It needs Linux.

    .venv/bin/python benchmarks/refusals.py

Limits on time are left out: they refuse when their time is over.
"""

import gzip
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.clients import connect
from support.command import new_token, serving
from support.records import acct, job
from support.site import answer, client

# Of all that the process maps for its data, used or not.
MEMORY_CAP = 2 << 30
USAGE = "usage { total { coreHours } }"
Case = tuple[str, Callable[[], httpx.Response], str]


def profile(users: int, slots: int) -> bytes:
    times = f'StartTime="1000000800,{1000000800 + (slots - 1) * 1800}" SpecDuration="1800"'
    each = (f'<user ID="u{n}"><Profile {times} IC="1*{slots}" TPSD="1*{slots}"/></user>' for n in range(users))
    return f"<Data>{''.join(each)}</Data>".encode()


def cases(http: httpx.Client) -> Iterator[Case]:
    """Each limit's name, a request past it, and what the answer must say."""

    def graphql(query: str, **variables: object) -> Callable[[], httpx.Response]:
        return partial(http.post, "/graphql", json={"query": query, "variables": variables})

    def upload(cluster: str, content: bytes) -> Callable[[], httpx.Response]:
        return partial(http.post, f"/v1/clusters/{cluster}/imports?create=true", content=content)

    hours, record = "/v1/usage?interval=hour", acct(job())
    yield "pageRows", partial(http.get, "/v1/jobs?first=2000000000"), "LIMIT_EXCEEDED"
    yield "buckets", partial(http.get, f"{hours}&since=1971-01-01&until=2099-01-01"), "LIMIT_EXCEEDED"
    yield "groupedRows", partial(http.get, f"{hours}&period=2024&groupBy=user&fill=true"), "LIMIT_EXCEEDED"
    yield "queryBytes", graphql(" " * (16 << 20)), "TOO_LARGE"
    yield "queryTokens", graphql("{ " + "a " * 400_000 + "}"), "queryTokens"
    yield "queryAliases", graphql("{ " + " ".join(f"a{n}: {USAGE}" for n in range(1000)) + " }"), "queryAliases"
    yield "queryDepth", graphql("{ a " * 5000 + "}" * 5000), "queryDepth"
    doubling = " ".join(f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(60))
    yield "queryFields", graphql(f"{{ ...f0 }} {doubling} fragment f60 on Query {{ __typename }}"), "queryFields"
    wide = "jobs(first: 10000) { rows { " + " ".join(f"a{n}: id" for n in range(190)) + " user" * 100 + " } }"
    yield "responseValues", graphql(f"{{ {wide} }}"), "LIMIT_EXCEEDED"
    by_unit = "query($names: [String!]) { usage(where: {unit: $names}) { total { coreHours } } }"
    yield "filterNames", graphql(by_unit, names=[f"u{n}" for n in range(60_000)]), "filterNames"
    yield "headBytes", partial(http.get, "/healthz", headers={"x-filler": "a" * 70_000}), "headers are over"
    yield "recordBytes", upload("lsf", record + b'"JOB_FINISH" "' + b"a" * (32 << 20) + b'"\n'), '"setAside":1'
    yield "expansion", upload("lsf", gzip.compress(record) + gzip.compress(b"a" * (64 << 20)) * 100), "expands"
    yield "badRecords", upload("lsf", gzip.compress(record + b'"JOB_FINISH" "x"\n' * 1_000_000)), "given up"
    yield "seriesSlots", upload("moab", profile(1, 1_000_000)), "110,000 slots"
    yield "recordsPerByte", upload("moab", profile(2, 110_000)), "each of its bytes"


def peak_mib(pid: int) -> int:
    """Since it was last asked."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return int(status["VmHWM"].split()[0]) >> 10


def main() -> None:
    for name in [name for name in os.environ if name.startswith("COREHOURS_")]:
        del os.environ[name]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with TemporaryDirectory() as folder, ExitStack() as stack:
        own = {"config": os.devnull, "data": folder, "request_log": "false"}
        token = new_token("admin", "--role", "admin", **own)
        server = stack.enter_context(serving(**own))
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        http = stack.enter_context(client(server.url, token))
        runs = (job(user_name=f"user{n % 500}") for n in range(10_000))
        answer(http.post("/v1/clusters/lsf/imports", content=acct(*runs)))
        print(f"| Limit | Seconds | Peak MiB |\n|---|---|---|\n| Before | | {peak_mib(server.pid)} |")

        def crowded() -> httpx.Response:
            for _ in range(6000):
                stack.enter_context(connect(server.url))
            # A connection that was kept open is idle too, and so among those that make room.
            with client(server.url) as newcomer:
                return newcomer.get("/readyz")

        for name, ask, said in (*cases(http), ("connections", crowded, "ok")):
            began = time.perf_counter()
            response = ask()
            print(f"| `{name}` | {time.perf_counter() - began:.2f} | {peak_mib(server.pid)} |", flush=True)
            assert said in response.text, response.text[:500]


if __name__ == "__main__":
    main()
