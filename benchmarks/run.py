"""Measures the tables of docs/performance.md, and prints them. It needs wrk, Linux and an otherwise idle machine.

    .venv/bin/python benchmarks/run.py [--jobs N] [--postgres URL] [--citus URL] [--only PART] [FOLDER]

The default sizes take 40 GB in the folder. Logs that are there already are used again, and so is the largest store.
"""

import argparse
import compileall
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import asking
import billing
import loading
import repeated
from harness import Cell, Row, Store

import reports

_PARTS = ("duckdb", "postgres", "citus", "service")


def cells_of(folder: Path, store: Store, has_log: bool) -> Iterator[Cell]:
    if has_log:
        yield from loading.imported(folder, store)
    else:
        # Apart, since a command that this process starts would report this one's peak memory as its own.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            apart.submit(repeated.fill, folder, store).result()
    yield loading.disk(store)
    yield from reports.questions(folder, store)
    if has_log:
        yield from loading.one_record(folder, store)


def show_sizes(title: str, folder: Path, years: list[Store], days: list[Store], largest_log: int) -> None:
    """With how many times longer each size takes than the one before."""
    table: dict[str, dict[str, Cell]] = {}
    for store in (*years, *days):
        for cell in cells_of(folder, store, store.jobs <= largest_log):
            print(f"{title}, {store.size}: {cell.what}: {cell}", file=sys.stderr, flush=True)
            table.setdefault(cell.what, {})[store.size] = cell
    sizes = [store.size for store in (*years, *days)]
    steps = [(small.size, large.size) for small, large in pairwise(years)]
    heads = [title, *sizes, *(f"{large} / {small}" for small, large in steps)]
    print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for what, cells in table.items():
        growth = [_growth(cells.get(small), cells.get(large)) for small, large in steps]
        print(f"| {' | '.join([what, *(str(cells.get(size, '')) for size in sizes), *growth])} |", flush=True)


def _growth(small: Cell | None, large: Cell | None) -> str:
    is_known = small and large and small.figure and large.figure and small.unit == "s"
    return f"{large.figure / small.figure:.1f}" if is_known else ""


def of_service(folder: Path, jobs: int, release: str | None) -> Iterator[Row]:
    store = Store(folder / "service", jobs)
    loading.load_anew(store, loading.log_of(folder, "lsf-acct", jobs))
    yield asking.nested(store)
    yield from asking.service(folder, store)
    yield from billing.closing(folder, jobs)
    if release:
        yield from loading.against_release(folder, jobs, release)
    yield from loading.followed(folder, jobs)
    yield from loading.other_logs(folder, store)


def measure(folder: Path, given: argparse.Namespace) -> None:
    jobs, parts = given.jobs, given.only or _PARTS

    def store(count: int, days: int = 365, server: str | None = None) -> Store:
        name = f"corehours_{count}_in_{days}"
        url = server and urlsplit(server)._replace(path=name).geturl()
        return Store(folder / ("replica" if server else name), count, url, days=days)

    if "duckdb" in parts:
        show_sizes("DuckDB", folder, [store(jobs * times) for times in (1, 10, 100)], [store(jobs, 1)], 10 * jobs)
    if "postgres" in parts and given.postgres:
        years = [store(jobs * times, server=given.postgres) for times in (1, 10)]
        show_sizes("PostgreSQL", folder, years, [store(jobs, 1, given.postgres)], 10 * jobs)
    if "citus" in parts and given.citus:
        show_sizes("Citus", folder, [store(jobs, server=given.citus)], [], jobs)
    if "service" in parts:
        print("\n| On DuckDB | Measured | Ratio |\n|---|---|---|", flush=True)
        for row in of_service(folder, jobs, given.release):
            print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="the smallest size, before 10 and 100 times that")
    parser.add_argument("--postgres", metavar="URL", help="a superuser's. It replaces databases named corehours_N_in_N")
    parser.add_argument(
        "--citus", metavar="URL", help="the same, for a coordinator whose database postgres has workers"
    )
    parser.add_argument("--release", metavar="COMMIT", help="also compare an import with one at this commit")
    parser.add_argument("--only", choices=_PARTS, action="append", help="measure only this table")
    given = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not installed")
    # An installed package is compiled, and a checkout may not be.
    for package in loading.ROOT.glob("[a-z]*/__init__.py"):
        compileall.compile_dir(package.parent, quiet=1)
    with TemporaryDirectory() as temporary:
        (folder := given.folder or Path(temporary)).mkdir(exist_ok=True)
        measure(folder, given)


if __name__ == "__main__":
    main()
