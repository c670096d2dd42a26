"""Format 1 kept a reply about one credential as a whole one."""

import gzip
import io
import json
import zipfile
from contextlib import closing
from datetime import UTC
from pathlib import Path

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corehours.model.records import Fetched
from corehours.model.schedulers import Scheduler
from corehours.store.maintenance import single_credentials
from corehours.store.tables import sources
from corehours.store.tables.writer import NO_LOAD, Writer
from support.records import ms, slot
from support.site import Site, answer

KEPT = Path(__file__).with_name("formats")
# The kept store has this slot, for own-user alone.
HOUR = ms("2024-03-05T10:00"), ms("2024-03-05T11:00")


def kept(name):
    return gzip.decompress((KEPT / name).read_bytes())


def old_backup():
    table = pa.table({"cluster": ["moab"], "view": ["USER"], "since": HOUR[:1], "until": HOUR[1:]})
    pq.write_table(table, fetched := io.BytesIO())
    with zipfile.ZipFile(io.BytesIO(kept("1.zip.gz"))) as old, zipfile.ZipFile(backup := io.BytesIO(), "w") as new:
        manifest = json.loads(old.read("backup.json"))
        manifest["rows"]["fetched"] = 1
        changed = {"backup.json": json.dumps(manifest), "fetched.parquet": fetched.getvalue()}
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))
    return backup.getvalue()


@pytest.mark.parametrize("kept_as", ["store", "backup"])
def test_an_upgrade_marks_a_lone_credential_once(tmp_path, database_url, kept_as):
    insert = "INSERT INTO {}fetched VALUES ('moab', 'USER', {}, {})"
    if kept_as == "store" and database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute(kept("1.sql.gz"))
            [(schema,)] = connection.execute("SELECT schemaname FROM pg_tables WHERE tablename = 'fetched'")
            connection.execute(insert.format(f"{schema}.", *HOUR))
    elif kept_as == "store":
        (tmp_path / "corehours.duckdb").write_bytes(kept("1.duckdb.gz"))
        with closing(duckdb.connect(tmp_path / "corehours.duckdb")) as connection:
            connection.execute(insert.format("", *HOUR))
    with Site(tmp_path, database_url=database_url) as site:
        if kept_as == "backup":
            answer(site.http.post("/v1/restorations", content=old_backup()))
        assert (site.total(cluster="moab"), site.codes(cluster="moab")) == (3, ["NOT_COVERED"])
        assert site.codes(cluster="moab", user="own-user") == []
        site.load(Fetched("USER", *HOUR), cluster="moab", scheduler=Scheduler.MOAB)
        site.restart()
        assert site.codes(cluster="moab") == []


def upgrade(site, polled=False):
    with site.service.engine.writing(None) as session:
        if polled:
            sources.save_state(
                Writer(session, "c1", NO_LOAD, UTC),
                "profile-user",
                {"since": HOUR[0] // 1000, "until": HOUR[0] // 1000},
            )
        single_credentials.mark(session)


def test_what_was_polled_stays_whole(site):
    earlier = Fetched("USER", ms("2024-03-01T10:00"), ms("2024-03-01T11:00"))
    site.load(slot(view="USER"), Fetched("USER", *HOUR), slot("2024-03-01T10:00", view="USER"), earlier)
    upgrade(site, polled=True)
    assert [row["at"] for row in site.get("findings")["rows"] if "one credential" in row["message"]] == [
        "2024-03-01T10:00:00Z"
    ]


def test_several_names_pass_for_whole_until_their_files_are_imported_again(site):
    site.load(slot(view="USER", name="alice"), slot(view="USER", name="bob"), Fetched("USER", *HOUR))
    site.load(slot(view="QUEUE", name="batch", core_hours=2), Fetched("QUEUE", *HOUR))
    upgrade(site)
    assert site.codes() == []
    site.load(slot(view="USER", name="alice"), Fetched("USER", *HOUR, "alice"))
    assert site.codes() == ["NOT_COVERED"]
