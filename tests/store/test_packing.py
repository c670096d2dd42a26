"""DuckDB stores how a value differs from the usual one. Whatever is written must be what is read."""

from contextlib import closing
from random import Random

import pyarrow as pa
import pytest

from corehours.model.settings.declared import Settings
from corehours.store.store import open_store
from support.records import job

_NUMBERS = {
    "bigint": [0, 1, -1, 999, 1000, 1024, 3_600_000, 1_709_632_800_123, 2**63 - 1, -(2**63)],
    "integer": [0, 1, 7, 2**31 - 1],
}
_OTHERS = {
    "varchar": ["", "1709632800:7", "0:", "7", "é[1]"],
    "boolean": [True, False],
    "varchar[]": [["a"]],
    "bigint[]": [[1]],
}


@pytest.mark.parametrize("table", ["runs", "daily", "monthly", "gauges"])
def test_any_row_is_read_back_as_it_was_written(tmp_path, table):
    random, choices = Random(1), _NUMBERS | _OTHERS
    with closing(open_store(Settings(), tmp_path)) as engine, engine.writing(None) as session:
        required = {
            name for (name,) in session.rows(f"""SELECT column_name FROM (DESCRIBE {table}) WHERE "null" = 'NO'""")
        }
        columns = {
            name: random.choices(choices[kind] + ([] if name in {*required, "key", "attempt"} else [None]), k=2000)
            for name, kind in session.columns(table)
        }
        session.append(table, pa.table(columns))
        read = session.rows(f"SELECT {', '.join(columns)} FROM {table}")
    assert sorted(map(repr, read)) == sorted(map(repr, zip(*columns.values(), strict=True)))


@pytest.mark.parametrize(
    "key", ["1709632800:7", "1709632801:7", "0:7", "-5:7", "99999999999999999999:7", "application_7"]
)
@pytest.mark.parametrize("submitted_at", [1_709_632_800_000, 1_709_632_800_999, None])
def test_a_stored_run_is_found_again_whatever_its_key(embedded, key, submitted_at):
    run = job(job_id=7, key=key, submitted_at=submitted_at)
    assert [embedded.load(run, job()).unchanged for _ in range(2)] == [0, 1]
