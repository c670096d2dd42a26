import io
from pathlib import Path
from zoneinfo import ZoneInfo

from corehours.adapters.format import Hints
from corehours.model.records import Fetched


def records_of(kind, content, zone="UTC", at=1_800_000_000_000):
    """Read a path, bytes or text with one format, decoded as an import decodes it."""
    if isinstance(content, Path):
        content = content.read_bytes()
    text = content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else content
    records = kind.read(io.StringIO(text, newline="\n"), Hints(ZoneInfo(zone), at))
    return [record for record in records if not isinstance(record, Fetched)]
