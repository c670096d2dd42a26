"""Measures the table of docs/performance.md, and prints it. It needs wrk, Linux and an otherwise idle machine.

    .venv/bin/python benchmarks/run.py [--jobs N] [--release COMMIT] [--postgres URL URL] [FOLDER]

The default sizes take 15 GB in the folder. Logs that are there already are used again.
"""

import argparse
import compileall
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import asking
import billing
import loading
from harness import Row, Store


def on_duckdb(folder: Path, jobs: int, release: str | None) -> Iterator[Row]:
    small, large = Store(folder / "small", jobs), Store(folder / "large", 10 * jobs)
    yield from loading.lsf(folder, small, large)
    if release:
        yield from loading.against_release(folder, jobs, release)
    yield from loading.followed(folder, jobs)
    yield from loading.other_logs(folder, small)
    yield from asking.questions(small, large)
    yield asking.nested(small)
    yield from asking.service(folder, small)
    yield from billing.closing(folder, jobs)


def on_postgres(folder: Path, jobs: int, urls: list[str]) -> Iterator[Row]:
    small, large = Store(folder / "small", jobs, urls[0]), Store(folder / "large", 10 * jobs, urls[1])
    yield from loading.postgres(folder, small, large)
    yield from asking.questions(small, large)


def show(title: str, rows: Iterator[Row]) -> None:
    print(f"\n| {title} | Measured | Figure | Target | Met |\n|---|---|---|---|---|", flush=True)
    for row in rows:
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="the smaller size; the larger is ten times this")
    parser.add_argument("--postgres", nargs=2, metavar="URL", help="two empty databases, to measure PostgreSQL too")
    parser.add_argument("--release", metavar="COMMIT", help="also compare an import with one at this commit")
    given = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not installed")
    # An installed package is compiled, and a checkout may not be.
    for package in loading.ROOT.glob("[a-z]*/__init__.py"):
        compileall.compile_dir(package.parent, quiet=1)
    with TemporaryDirectory() as temporary:
        (folder := given.folder or Path(temporary)).mkdir(exist_ok=True)
        show("DuckDB", on_duckdb(folder, given.jobs, given.release))
        if given.postgres:
            show("PostgreSQL", on_postgres(folder, given.jobs, given.postgres))


if __name__ == "__main__":
    main()
