"""The time, memory and disk that imports take."""

import compileall
import csv
import json
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import databases
import workload
from harness import Cell, Done, Row, Store, ratio, timed

ROOT = Path(__file__).parents[1]
CSV_PASS, IMPORT = "A `csv.reader` pass over the log", "Import of `lsb.acct`"
NEW_RECORD, CORRECTION = "Loading one new record", "Correcting one record"
_TURNS = 3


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
    if store.database_url:
        databases.make_anew(store.database_url)
    return load(store, log)


def _split(log: Path) -> None:
    with log.open(newline="") as file:
        deque(csv.reader(file, delimiter=" "), 0)


def imported(folder: Path, store: Store) -> Iterator[Cell]:
    log = log_of(folder, "lsf-acct", store.jobs, store.days)
    yield Cell(CSV_PASS, timed(partial(_split, log)), "s")
    done = load_anew(store, log)
    yield Cell(IMPORT, done.seconds, "s")
    yield Cell("The import's peak memory", done.peak_bytes / 1e6, "MB")
    yield Cell("The same file again", load(store, log, outcome="unchanged").seconds, "s")


def disk(store: Store) -> Cell:
    if store.database_url:
        size = databases.vacuumed_bytes(store.database_url)
    else:
        size = (store.folder / "corehours.duckdb").stat().st_size
    return Cell("Disk for a million jobs", size / store.jobs, "MB")


def one_record(folder: Path, store: Store) -> Iterator[Cell]:
    """Records from the middle of the log: under another id, or with another project. They stay in the store."""
    with (log := log_of(folder, "lsf-acct", store.jobs, store.days)).open("rb") as file:
        file.seek(log.stat().st_size // 2)
        lines = file.readlines(20_000)[1:22]
    new = [re.sub(rb"^(\S+ \S+ \S+ )", rb"\g<1>7", line) for line in lines]
    corrected = [re.sub(rb'"proj\d+"', b'"moved"', line) for line in lines]
    with store.serving("admin") as client:

        def upload(line: bytes, outcome: str) -> None:
            receipt = client.post("/v1/clusters/big/imports", content=line).raise_for_status().json()
            if receipt[outcome] != 1:
                raise SystemExit(f"The record is not {outcome}: {receipt}")

        for name, records, outcome in ((NEW_RECORD, new, "new"), (CORRECTION, corrected, "updated")):
            yield Cell(name, median(timed(partial(upload, line, outcome)) for line in records), "s")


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
    yield ratio(f"Import of `lsb.acct`, {ours.size} jobs / at {release}", now, before)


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
    collected, once = map(median, zip(*turns, strict=True))
    yield ratio(f"A followed `lsb.acct`, {store.size} jobs / its import", collected, once)


def other_logs(folder: Path, small: Store) -> Iterator[Row]:
    store, rates = Store(folder / "other", small.jobs), []
    for name in workload.WRITERS:
        log = log_of(folder, name, store.jobs)
        rates.append(log.stat().st_size / 1e6 / load_anew(store, log).seconds)
        if len(rates) > 1:
            measured = f"{rates[-1]:.1f} / {rates[0]:.1f} MB/s"
            yield Row(f"Import of `{name}` / of `lsb.acct`", measured, rates[-1] / rates[0])
