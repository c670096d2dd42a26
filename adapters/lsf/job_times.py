"""Times and durations as bjobs prints them."""

import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK = r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?"
# LSB_DISPLAY_YEAR adds the year. A letter says where a finish time comes from.
_IBM = re.compile(
    rf"(?P<month>{'|'.join(_MONTHS)}) +(?P<day>[0-9]{{1,2}}) {_CLOCK}(?: (?P<year>[0-9]{{4}}))?(?: [A-Z])?"
)
VOLCLAVA = re.compile(rf"(?:(?P<year>[0-9]{{4}})/)?(?P<month>[0-9]{{2}})/(?P<day>[0-9]{{2}})-{_CLOCK}")
_SECONDS = r"([0-9]{1,10}(?:\.[0-9]{1,6})?)"
_DURATION = re.compile(rf"(?:([0-9]{{1,7}}):([0-9]{{2}}):{_SECONDS}|{_SECONDS} second\(s\))")
_MINUTES = re.compile(r"[0-9]{1,8}\.[0-9]")
# Far enough to reach a February 29.
_YEARS_BACK = 4


def readings(text: str, zone: ZoneInfo, until: int) -> list[int]:
    """The last two instants, up to `until`, that a local time can mean. The latest comes first."""
    if not (found := _IBM.fullmatch(text) or VOLCLAVA.fullmatch(text)):
        return []
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
    day, hour, minute, second = (int(found[part] or 0) for part in ("day", "hour", "minute", "second"))
    last = datetime.fromtimestamp(until // 1000, zone).year
    instants: set[int] = set()
    for year in [int(found["year"])] if found["year"] else range(last, last - _YEARS_BACK - 1, -1):
        with suppress(ValueError, OverflowError):
            local = datetime(year, month, day, hour, minute, second, tzinfo=zone)
            first, again = (int(local.replace(fold=fold).timestamp()) * 1000 for fold in (0, 1))
            # A clock that is put back shows an hour twice. One that is put forward never shows that hour.
            if first <= again:
                instants.update(at for at in (first, again) if 0 < at <= until)
        if len(instants) > 1:
            break
    return sorted(instants, reverse=True)[:2]


def has_seconds(text: str) -> bool:
    return text.count(":") == 2


def duration_ms(text: str) -> int | None:
    """From `01:02:03` or `3723 second(s)`."""
    if not (found := _DURATION.fullmatch(text)):
        return None
    return round((int(found[1] or 0) * 3600 + int(found[2] or 0) * 60 + float(found[3] or found[4])) * 1000)


def limit_ms(text: str) -> int | None:
    """Also from minutes, as `1440.0`. A limit that is scaled to a host, `1440.0/node01`, is unknown."""
    return (round(float(text) * 60_000) if _MINUTES.fullmatch(text) else duration_ms(text)) or None
