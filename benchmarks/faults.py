"""Kills, restarts and pauses corehours, PostgreSQL and Redis at seeded moments, while readers check every answer.

    .venv/bin/python benchmarks/faults.py [--faults N] [--seed N]

It needs Linux, and the PostgreSQL and Redis that scripts/test installs. It exits 1 on the first wrong answer.
"""

import argparse
import gzip
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psycopg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from faulted_site import FaultedSite, Interrupted
from harness import COMMAND

from support.servers import Postgres, Redis
from support.site import Site, answer

# It says when the imports are over, so that a kill falls into the migration itself.
OPEN_STORE = """
import os, time
from corehours.cli import configuration
from corehours.store import store
from corehours.store.engines import duck, postgres
settings = configuration.load()
print(flush=True)
began = time.monotonic()
store.open_store(settings, configuration.data_folder(settings)).close()
print(time.monotonic() - began, flush=True)
os._exit(0)
"""


class DurablePostgres(Postgres):
    _SETTINGS = (*Postgres._SETTINGS, "synchronous_commit=on", "fsync=on", "full_page_writes=on")

    def crash(self) -> None:
        """With no checkpoint, so that it must recover from its log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        self.stop()

    def send_to_all(self, number: int) -> None:
        own = self._process.pid
        os.kill(own, number)
        for child in Path(f"/proc/{own}/task/{own}/children").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(child), number)


class Campaign:
    """Each fault returns whether it struck while the work was under way. Only those are counted."""

    def __init__(self, folder: Path, chance: Random, postgres: DurablePostgres, redis: Redis) -> None:
        self._folder, self._chance, self._postgres, self._redis = folder, chance, postgres, redis
        self._migration_seconds: dict[bool, float] = {}

    def faults(self, site: FaultedSite) -> dict[str, Callable[[], bool]]:
        works = {
            "an import": site.import_file,
            "a poll": site.poll,
            "an undo": site.undo,
            "a backup": site.back_up,
            "a restore": site.restore,
        }
        faults = {f"kill -9 in {name}": partial(self._kill, site, work) for name, work in works.items()}
        faults["kill -9 of the backup command"] = partial(self._kill_backup_command, site)
        faults["kill -9 in a migration"] = partial(self._kill_migration, site.is_shared)
        redis, postgres = self._redis, self._postgres
        outages = {"Redis restarted": (redis.kill, redis.start), "Redis paused": (redis.freeze, redis.thaw)}
        if site.is_shared:
            outages |= {
                "PostgreSQL restarted": (postgres.stop, postgres.start),
                "PostgreSQL crashed": (postgres.crash, postgres.start),
                "PostgreSQL paused": [partial(postgres.send_to_all, each) for each in (signal.SIGSTOP, signal.SIGCONT)],
                "a replica paused": [partial(site.signal_writer, each) for each in (signal.SIGSTOP, signal.SIGCONT)],
            }
        return faults | {
            name: partial(self._outage, site, *ends, list(works.values())) for name, ends in outages.items()
        }

    def _kill(self, site: FaultedSite, work: Callable[[], None]) -> bool:
        site.prepare()
        began = time.monotonic()
        work()
        usual_seconds = time.monotonic() - began
        site.prepare()
        killer = threading.Timer(self._chance.uniform(0, usual_seconds), site.signal_writer, [signal.SIGKILL])
        killer.start()
        try:
            work()
            killer.cancel()
            return False
        except Interrupted:
            return True
        finally:
            killer.join()
            site.recover()

    def _outage(
        self, site: FaultedSite, begin: Callable[[], None], end: Callable[[], None], works: list[Callable[[], None]]
    ) -> bool:
        # Now and then for longer than a replica waits for its database.
        before, length = self._chance.uniform(0, 0.3), 7 if self._chance.random() < 0.03 else self._chance.uniform(0, 1)
        order = Random(self._chance.random())

        def strike() -> None:
            time.sleep(before)
            begin()
            time.sleep(length)
            end()

        (striking := threading.Thread(target=strike)).start()
        with suppress(Interrupted):
            while striking.is_alive():
                site.prepare()
                order.choice(works)()
        striking.join()
        site.recover()
        return True

    def _kill_backup_command(self, site: FaultedSite) -> bool:
        """What it leaves is a whole backup or none, and the next one clears the rest away."""
        beside = self._folder / "backups"
        began = time.monotonic()
        subprocess.run([COMMAND, "backup", beside / "whole"], env=site.environment, check=True, capture_output=True)
        usual_seconds = time.monotonic() - began
        assert not [*beside.glob(".*/*")], "a killed backup's files were left"
        with subprocess.Popen(
            [COMMAND, "backup", beside / "cut"], env=site.environment, stdout=subprocess.PIPE
        ) as command:
            time.sleep(self._chance.uniform(0.5, 1) * usual_seconds)
            command.kill()
        if (beside / "cut" / "backup.json").exists():
            sizes = [
                {part.name: part.stat().st_size for part in (beside / name).iterdir()} for name in ("whole", "cut")
            ]
            assert sizes[0].keys() == sizes[1].keys() and all(sizes[1].values()), "a killed backup passes for whole"
        for name in ("whole", "cut"):
            shutil.rmtree(beside / name, ignore_errors=True)
        return command.returncode == -signal.SIGKILL

    def _kill_migration(self, is_shared: bool) -> bool:
        """Of the store of format 1 that the tests keep."""
        kept = Path(__file__).parents[1] / "tests" / "store" / "formats"
        with TemporaryDirectory(dir=self._folder) as data, ExitStack() as stack:
            url = self._postgres.new_database() if is_shared else None
            if url:
                stack.callback(self._postgres.drop_database, url)
                with psycopg.connect(url) as connection:
                    connection.execute(gzip.decompress((kept / "1.sql.gz").read_bytes()))
            else:
                Path(data, "corehours.duckdb").write_bytes(gzip.decompress((kept / "1.duckdb.gz").read_bytes()))
            own = {"COREHOURS_CONFIG": os.devnull, "COREHOURS_DATA": data, "COREHOURS_DATABASE_URL": url or ""}
            with subprocess.Popen(
                [sys.executable, "-c", OPEN_STORE], env=os.environ | own, stdout=subprocess.PIPE
            ) as run:
                run.stdout.readline()
                if is_shared in self._migration_seconds:
                    time.sleep(self._chance.uniform(0, self._migration_seconds[is_shared]))
                    run.kill()
                if seconds := run.stdout.readline():
                    self._migration_seconds[is_shared] = float(seconds)
            with Site(Path(data), database_url=url) as opened:
                assert opened.by_key(groupBy="cluster") == {"lsf": 3, "moab": 3}, "a migration changed the figures"
                assert answer(opened.http.post("/v1/checks"))["faults"] == []
        return not seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=1000, help="how many must strike, over both engines")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("COREHOURS_")]:
        del os.environ[name]
    chance, struck, began = Random(given.seed), Counter[tuple[str, str]](), time.monotonic()
    with TemporaryDirectory() as temporary, DurablePostgres(temporary) as postgres, Redis(temporary) as redis:
        campaign = Campaign(Path(temporary), chance, postgres, redis)
        for engine, url, until in (("DuckDB", None, given.faults * 2 // 5), ("PostgreSQL", postgres.url, given.faults)):
            with FaultedSite(Path(temporary, engine), url, redis.url) as site:
                faults = campaign.faults(site)
                while struck.total() < until:
                    name = chance.choice(list(faults))
                    struck[name, engine] += faults[name]()
                    site.raise_what_readers_found()
                    print(f"{struck.total():,} faults; last: {name}", file=sys.stderr, flush=True)
            print(f"{engine}: {site.acknowledged:,} writes acknowledged, and {site.ledger.checked:,} answers checked.")
    print("\n| Fault | DuckDB | PostgreSQL |\n|---|---|---|")
    for name in faults:
        print(f"| {name} | {struck[name, 'DuckDB'] or ''} | {struck[name, 'PostgreSQL']} |")
    print(
        f"\n{struck.total():,} faults in {(time.monotonic() - began) / 60:.0f} minutes. Nothing lost, doubled or stale."
    )


if __name__ == "__main__":
    main()
