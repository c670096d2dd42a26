"""The time, memory and disk that imports take."""

import compileall
import csv
import json
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import psycopg
import workload
from harness import Done, Row, Store, ratio, timed

ROOT = Path(__file__).parents[1]
_TURNS = 5


def log_of(folder: Path, format_name: str, jobs: int, days: int = 365) -> Path:
    if not (path := folder / f"{jobs}-in-{days}.{format_name}").exists():
        workload.write(format_name, draft := folder / "draft", jobs, days)
        draft.replace(path)
    with path.open("rb") as file:  # so that whoever reads it first is not the one to wait for the disk
        deque(iter(partial(file.read, 1 << 20), b""), 0)
    return path


def load(store: Store, log: Path, *options: str, cluster: str = "big", outcome: str = "new") -> Done:
    done = store.run("import", "--cluster", cluster, "--create", "--output", "json", *options, log)
    receipt = json.loads(done.output)
    # PBS logs no run for a job that never started.
    if receipt["setAside"] or receipt[outcome] < 0.97 * store.jobs:
        raise SystemExit(f"The import did not load the jobs: {receipt}")
    return done


def load_anew(store: Store, log: Path) -> Done:
    shutil.rmtree(store.folder, ignore_errors=True)
    return load(store, log)


def _split(log: Path) -> None:
    with log.open(newline="") as file:
        deque(csv.reader(file, delimiter=" "), 0)


def lsf(folder: Path, small: Store, large: Store) -> Iterator[Row]:
    seconds = []
    for store in (small, large):
        log = log_of(folder, "lsf-acct", store.jobs)
        baseline, done = timed(lambda log=log: _split(log)), load_anew(store, log)
        seconds.append(done.seconds)
        yield ratio(f"Import of `lsb.acct`, {store.size} jobs / a `csv.reader` pass", done.seconds, baseline, 1.35)
        yield Row(f"Its peak memory, {store.size}", "MB", done.peak_bytes / 1e6, 1000)
        on_disk = sum(file.stat().st_size for file in store.folder.iterdir())
        yield Row(f"Disk, {store.size}", "MB a million jobs", on_disk / store.jobs, 60)
    yield ratio("Import of ten times the jobs", seconds[1], seconds[0], 12)
    yield ratio(
        f"The {large.size} file again / the first time", load(large, log, outcome="unchanged").seconds, seconds[1], 0.1
    )


def against_release(folder: Path, jobs: int, release: str) -> Iterator[Row]:
    """In turns, since the machine's speed drifts."""
    checkout = folder / "release" / "corehours"
    shutil.rmtree(checkout, ignore_errors=True)
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True, check=True).stdout
    checkout.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", checkout], input=archive, check=True)
    compileall.compile_dir(checkout, quiet=1)

    log = log_of(folder, "lsf-acct", jobs)
    ours, theirs = Store(folder / "other", jobs), Store(folder / "other", jobs, checkout=checkout)
    turns = [(load_anew(ours, log).seconds, load_anew(theirs, log).seconds) for _ in range(_TURNS)]
    now, before = map(median, zip(*turns, strict=True))
    yield ratio(f"Import of `lsb.acct`, {ours.size} jobs / at {release}", now, before, 1.15)


def followed(folder: Path, jobs: int) -> Iterator[Row]:
    log, settings = log_of(folder, "lsf-acct", jobs), folder / "followed.toml"
    settings.write_text(f'[clusters.big]\nscheduler = "lsf"\ncommands = false\nlogs = [{json.dumps(str(log))}]\n')
    store = Store(folder / "other", jobs, settings=settings)

    def collect() -> float:
        shutil.rmtree(store.folder, ignore_errors=True)
        seconds = store.run("collect").seconds
        load(store, log, outcome="unchanged")
        return seconds

    turns = [(collect(), load_anew(store, log).seconds) for _ in range(_TURNS)]
    collected, imported = map(median, zip(*turns, strict=True))
    yield ratio(f"A followed `lsb.acct`, {store.size} jobs / its import", collected, imported, 1.3)


def other_logs(folder: Path, small: Store) -> Iterator[Row]:
    store, rates = Store(folder / "other", small.jobs), []
    for name in workload.WRITERS:
        log = log_of(folder, name, store.jobs)
        rates.append(log.stat().st_size / 1e6 / load_anew(store, log).seconds)
        if len(rates) > 1:
            measured = f"{rates[-1]:.1f} / {rates[0]:.1f} MB/s"
            yield Row(f"Import of `{name}` / of `lsb.acct`", measured, rates[-1] / rates[0], least=0.5)


def postgres(folder: Path, *stores: Store) -> Iterator[Row]:
    for store in stores:
        yield Row(f"Import, {store.size}", "s", load_anew(store, log_of(folder, "lsf-acct", store.jobs)).seconds)
        with psycopg.connect(store.database_url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # as autovacuum soon would, in the middle of the questions
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
        yield Row(f"Disk, {store.size}", "MB a million jobs", size / store.jobs)
