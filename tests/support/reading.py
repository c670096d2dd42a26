import io
from pathlib import Path
from zoneinfo import ZoneInfo

from corehours.adapters.format import Hints
from corehours.model.arrow import rows_of
from corehours.model.enums import Result
from corehours.model.records import ClusterName, Fetched, Runs, Skipped, Unfinished
from corehours.model.schedulers import Origin


def records_of(kind, content, zone="UTC", at=1_800_000_000_000, **hints):
    """Read a path, bytes or text with one format, decoded as an import decodes it."""
    if isinstance(content, Path):
        content = content.read_bytes()
    text = content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else content
    records = kind.read(io.StringIO(text, newline="\n"), Hints(ZoneInfo(zone), at, **hints))
    return one_by_one(record for record in records if not isinstance(record, Fetched))


def _rows(runs):
    return [run._replace(origin=Origin(run.origin), result=Result(run.result)) for run in rows_of(runs)]


def one_by_one(records):
    """With a Run for each row of a table, and a Skipped for each record that one counts."""
    singles = []
    for record in records:
        if isinstance(record, Runs):
            singles += _rows(record)
        elif isinstance(record, Skipped):
            singles += [Skipped(record.kind)] * record.records
        elif isinstance(record, Unfinished):
            singles.append(record._replace(runs=tuple(_rows(record.runs)) if record.runs else ()))
        elif not isinstance(record, ClusterName):
            singles.append(record)
    return singles
