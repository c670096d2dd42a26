"""Measures a year of 30-second samples of 200 queues: its size on disk, and the time of uncached answers over HTTP.

    .venv/bin/python benchmarks/samples.py [FOLDER]

Five days go through the store's own loading, and SQL repeats them to make the year. A FOLDER that already holds the
year is only asked again.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from corehours.api.server import in_background
from corehours.model.arrow import runs_of
from corehours.model.enums import Result
from corehours.model.records import Run
from corehours.model.samples import Gauges, QueueState
from corehours.model.schedulers import Origin, Scheduler
from corehours.model.settings.declared import Capacity, ClusterSettings, Settings
from corehours.model.time.clock import DAY
from corehours.service.service import Service
from corehours.store import batches
from corehours.store.tables.loads import Load

START = 1_735_689_600_000  # 2025-01-01
POLL, LOADED_DAYS, DAYS = 30_000, 5, 365
# Not polled, so saturation is rebuilt from the applications. It is repeated with its days.
OUTAGE = START + DAY, START + DAY + 60 * POLL
# With root, 200 queues.
PARENTS = [f"root.unit{number}" for number in range(9)]
LEAVES = [f"{PARENTS[number % 9]}.team{number}" for number in range(190)]
# A tenth of the leaves changes at each poll, and with them the queues above.
CHANGING, APPLICATIONS_A_DAY = 19, 2000
CORES, CONTAINER_MIB = 2000, 4096
CAPACITY = Capacity(cores=CORES, memory_gib=CORES * CONTAINER_MIB // 1024)
SETTINGS = Settings(clusters={"lake": ClusterSettings(poll="30s", capacity=(CAPACITY,))})
QUESTIONS = (
    "saturation?interval=day",
    "queue-history?interval=day",
    f"queue-history?interval=day&queue={PARENTS[0]}",
    f"queue-history?interval=day&queue={LEAVES[0]}",
)


def state(queue: str | None, leaves: list[tuple[int, int, int]]) -> QueueState:
    allocated, released, pending = map(sum, zip(*leaves, strict=True))
    live = allocated - released
    return QueueState(
        *(queue, None, (queue or "").rpartition(".")[0] or None, queue is None or len(leaves) == 1),
        *(live // 8, pending // 8),
        *(live, 0, pending, None if queue else CORES),
        *(live * CONTAINER_MIB, 0, pending * CONTAINER_MIB, None if queue else CORES * CONTAINER_MIB),
        *(live, 0, pending, allocated, released),
    )


def samples(random: Random) -> Iterator[Gauges]:
    # Containers allocated and released so far, and pending.
    leaves = [(0, 0, 0)] * len(LEAVES)
    states = [state(name, [leaf]) for name, leaf in zip(LEAVES, leaves, strict=True)]
    for at in range(START, START + LOADED_DAYS * DAY, POLL):
        for index in random.sample(range(len(LEAVES)), CHANGING):
            allocated, released, _ = leaves[index]
            released += random.randint(0, allocated - released)
            leaves[index] = allocated + random.randint(1, 9), released, random.choice([0, 0, random.randrange(40)])
            states[index] = state(LEAVES[index], [leaves[index]])
        above = [state(name, leaves[index :: len(PARENTS)]) for index, name in enumerate(PARENTS)]
        tree = state(None, leaves), state("root", leaves), *above, *states
        if not OUTAGE[0] <= at < OUTAGE[1]:
            yield Gauges("yarn", at + random.randrange(200), tree, START)


def applications(random: Random) -> Iterator[Run]:
    for number in range(DAYS * APPLICATIONS_A_DAY):
        key, wait, wall = f"application_{START}_{number}", random.randrange(60_000), random.randrange(1, 600_000)
        submit = START + number * DAY // APPLICATIONS_A_DAY
        times = submit, submit + wait, submit + wait + wall
        run = Run(Origin.YARN_APPS, key, 0, key, Result.COMPLETED, *times)
        yield run._replace(wait_ms=wait, wall_ms=wall, core_ms=8 * wall, memory_mib_ms=8 * wall * CONTAINER_MIB)


def load(service: Service, records: Iterator[batches.Stored], size: int) -> None:
    while batch := list(islice(records, size)):
        batches.store(service.engine, Load("lake", "samples"), batches.Batch(batch, Scheduler.YARN))


def fill(service: Service) -> None:
    loaded = LOADED_DAYS * DAY
    load(service, samples(Random(1)), DAY // POLL)
    for shift in range(loaded, DAYS * DAY, loaded):
        # Each repeat is a new epoch, as its counters start again.
        with service.engine.writing("lake") as session:
            for table in ("polls", "gauges", "cluster_gauges"):
                moved = ("sampled_at", "epoch") if table == "polls" else ("sampled_at",)
                names = [name for name, _ in session.columns(table)]
                columns = ", ".join(f"{name} + {shift}" if name in moved else name for name in names)
                first = f"SELECT {columns} FROM {table} WHERE sampled_at < {START + loaded} ORDER BY sampled_at"
                session.insert(table, names, first)
    runs = applications(Random(2))
    while batch := list(islice(runs, 50_000)):
        load(service, iter([runs_of(batch)]), 1)


def measure(folder: Path) -> None:
    if not (file := folder / "corehours.duckdb").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with closing(Service(SETTINGS, folder)) as service:
            fill(service)
    print(f"On disk: {file.stat().st_size / 1e6:,.0f} MB")
    with closing(Service(SETTINGS, folder)) as service, in_background(service) as url:
        with service.engine.reading() as session:
            print(f"Stored changes: {session.rows('SELECT count(*) FROM gauges')[0][0]:,}")
        with httpx.Client(headers={"authorization": f"Bearer {service.local_token}"}, trust_env=False) as http:
            for question in QUESTIONS:
                seconds: list[float] = []
                for turn in range(5):
                    # Each span is a second shorter, so that the cache has no answer.
                    span = f"since={START // 1000 + turn}&until={(START + DAYS * DAY) // 1000}"
                    began = time.perf_counter()
                    response = http.get(f"{url}/v1/{question}&cluster=lake&{span}", timeout=300).raise_for_status()
                    seconds.append(time.perf_counter() - began)
                    assert len(response.json()["rows"]) == DAYS and "hit" not in response.headers["cache-status"]
                print(f"{question}: first {seconds[0]:.2f} s, median of 5 {median(seconds):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch))
