"""A small store and backup of every format must open, whole. `python tests/store/keep_format.py` keeps a new one."""

import gzip
import re
from pathlib import Path

import psycopg
import pytest

from corehours.store.maintenance import migrations
from corehours.store.maintenance.migrations import STEPS
from support.everything import PRICES, answers, fill
from support.records import job
from support.site import Site, answer

KEPT = Path(__file__).with_name("formats")
READER = {"authorization": "Bearer " + (KEPT / "token.txt").read_text().strip()}


def without_ids(said):
    """A finding of format 1 keeps the id that it was stored with."""
    return said | {"findings": re.sub(r'"id":"\w+"', "", said["findings"])}


@pytest.mark.parametrize("kept_as", ["store", "backup"])
@pytest.mark.parametrize("version", range(1, len(STEPS) + 1))
def test_it_answers_as_if_it_were_loaded_today(tmp_path, database_url, version, kept_as):
    (folder := tmp_path / "old").mkdir()
    if kept_as == "store" and database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute(gzip.decompress((KEPT / f"{version}.sql.gz").read_bytes()))
    elif kept_as == "store":
        (folder / "corehours.duckdb").write_bytes(gzip.decompress((KEPT / f"{version}.duckdb.gz").read_bytes()))
    with Site(folder, database_url=database_url, **PRICES) as old, Site(tmp_path / "new", **PRICES) as new:
        if kept_as == "backup":
            answer(
                old.http.post("/v1/restorations", content=gzip.decompress((KEPT / f"{version}.zip.gz").read_bytes()))
            )
        fill(new, "lsf", "moab", "own", cores=3)
        assert old.by_key(groupBy="cluster", headers=READER) == {"lsf": 3, "moab": 3}
        assert without_ids(answers(old)) == without_ids(answers(new))
        assert answer(old.http.post("/v1/checks"))["faults"] == []
        fill(old, "lsf", "moab", "own", cores=3)
        assert old.total() == 6


def test_an_upgrade_works_the_roll_ups_out_again(site, monkeypatch):
    site.load(job(cores=3))
    step = [f"UPDATE {table} SET day = 0" for table in ("daily", "monthly")], ()
    monkeypatch.setattr(migrations, "STEPS", (*STEPS, step))
    site.restart()
    assert site.total(period="2024-03") == site.total(period="2024-03-05") == 3
