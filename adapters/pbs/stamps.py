"""A line's stamp, which is the server's local time and names no zone."""

from datetime import UTC, datetime, tzinfo

from ...model.history.changes import FARTHEST_ZONE_MS

_QUARTER_MS = 900_000
# A record is written at about the time that it states.
_DELAY_MS = 120_000


def instant(stamp: str, zone: tzinfo, witness: tuple[str, int] | None) -> int | None:
    """`witness` is another record's stamp and epoch time. Where it contradicts the zone, its offset holds."""
    if witness and (as_utc := _read(witness[0], UTC)):
        gap = as_utc - witness[1]
        offset = round(gap / _QUARTER_MS) * _QUARTER_MS
        is_telling = abs(offset) <= FARTHEST_ZONE_MS and abs(gap - offset) <= _DELAY_MS
        if is_telling and _read(witness[0], zone) != as_utc - offset:
            local = _read(stamp, UTC)
            return local and local - offset
    return _read(stamp, zone)


def _read(stamp: str, zone: tzinfo) -> int | None:
    try:
        local = datetime.strptime(stamp, "%m/%d/%Y %H:%M:%S").replace(tzinfo=zone)
    except ValueError:
        return None
    return int(local.timestamp()) * 1000 if 1970 < local.year < 2099 else None
