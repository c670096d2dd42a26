"""Writes the stores of the newest format into formats/. Run it once, when that format is added."""

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from corehours.store.maintenance.migrations import STEPS
from support.everything import fill
from support.servers import Postgres, find_program
from support.site import Site

KEPT = Path(__file__).with_name("formats")


def keep(suffix, content):
    (KEPT / f"{len(STEPS)}.{suffix}.gz").write_bytes(gzip.compress(content, mtime=0))


with TemporaryDirectory() as folder, Postgres(folder) as postgres:
    for database_url in (None, postgres.url):
        with Site(Path(folder), database_url=database_url) as site:
            fill(site, "lsf", "moab", "own", cores=3)
            with patch(
                "corehours.store.tables.tokens.new_secret", return_value=(KEPT / "token.txt").read_text().strip()
            ):
                site.token()
            keep("zip", site.http.get("/v1/backup").content)
    keep("duckdb", (Path(folder) / "corehours.duckdb").read_bytes())
    dump = subprocess.check_output([find_program("pg_dump"), "--inserts", "--no-owner", "--no-comments", postgres.url])
    keep("sql", b"".join(line for line in dump.splitlines(True) if not line.startswith((b"\\", b"--"))))
