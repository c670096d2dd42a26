"""Reads ordinary summary lines as columns. It must agree with summary.py and application.py, which read the others."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from ...model.enums import Origin
from ...model.records import Record
from ..column import TEXT, Column, choice, mapped, repeated
from ..fields import Fields
from ..format import Hints, whole_lines
from ..piece import Piece, bytes_of, marks
from ..run_table import NO_RUNS, run_table
from . import summary
from .application import GPU, account_in, full_name, result_of

_PREFIX = rf"[^=\n]*{summary.LOGGER}[ :][^=,\n]*"
# What the plain reader allows before the logger's name, and after it.
_LONGEST_PREFIX, _LONGEST_GAP = 300, 80
_VALUE = r"(?:[^\\,=\r\n\x00]|\\[^\r\n\x00])*"
_NUMBER = r"\d{1,15}"
_SHAPES = {
    "appId": r"application_\d{1,19}_\d{1,10}",
    "state": "FINISHED|FAILED|KILLED",
    "resourceSeconds": r"\d{1,15} [\w./-]+(?:\\, \d{1,15} [\w./-]+)*",
    **dict.fromkeys(("startTime", "launchTime", "finishTime", "memorySeconds", "vcoreSeconds"), _NUMBER),
}
_NEEDED = {"state", "startTime", "finishTime", "finalStatus"}
_READ = {*_SHAPES, "name", "user", "queue", "finalStatus", "applicationType", "applicationTags"}
_KEY = re.compile(r",([A-Za-z]{1,40})=")
_MOST_KEYS, _LINES_SAMPLED = 60, 15


class Reader:
    whole = staticmethod(whole_lines)

    def __init__(self, hints: Hints) -> None:
        self._hints = hints

    def __call__(self, content: bytes, first_line: int) -> tuple[Any, list[Record]]:
        piece = Piece(content, first_line)
        is_summary = piece.lines.holds(summary.LOGGER)
        table, is_done = NO_RUNS, ~is_summary
        if keys := _usual_keys(piece.lines, is_summary.places()):
            pairs = ",".join(f"{key}=(?:{_SHAPES.get(key, _VALUE)})" for key in keys)
            fits = piece.matching(_PREFIX + pairs)
            table, is_taken = self._table(piece, fits.places(), keys)
            is_done |= is_taken.placed(fits.places(), len(fits))
        return table, list(piece.others(is_done.places(), lambda text: summary.read(text, self._hints)))

    def _table(self, piece: Piece, lines: Column, keys: list[str]) -> tuple[Any, Column]:
        content = bytes_of(piece.lines)
        # A field runs up to an equals sign that is not escaped, and so ends with the next key.
        is_last = marks("=", content) & ~marks("\\", content).delayed() | marks("\n", content)
        fields = Fields(piece.lines, content, is_last)

        def value(key: str) -> Column:
            if key not in keys:
                return repeated(None, TEXT, len(lines))
            text = fields.text(lines, place := keys.index(key) + 1)
            return text.part(0, -len(f",{keys[place]}=")) if place < len(keys) else text.trimmed("\r\n")

        return _runs(value, _is_short(fields.text(lines, 0)), self._hints)


def _usual_keys(lines: Column, summaries: Column) -> list[str] | None:
    """Each release has keys of its own, always in the same order."""
    sampled: list[str] = lines[summaries[:: len(summaries) // _LINES_SAMPLED + 1]].values()
    for keys, _ in Counter(("appId", *_KEY.findall(line.partition("appId=")[2])) for line in sampled).most_common():
        read = keys[: keys.index("diagnostics")] if "diagnostics" in keys else keys
        is_plain = len(set(keys)) == len(keys) <= _MOST_KEYS and not any(key.endswith("appId") for key in keys[1:])
        if is_plain and _NEEDED.issubset(read) and keys[-1] not in summary.NEVER_LAST:
            return [*keys] if _READ.isdisjoint(keys[len(read) :]) else None
    return None


def _is_short(prefix: Column) -> Column:
    gap = prefix.split(summary.LOGGER, 1)[-1]
    return (prefix.size() <= _LONGEST_PREFIX) & (gap.size() <= _LONGEST_GAP)


def _runs(value: Callable[[str], Column], is_sound: Column, hints: Hints) -> tuple[Any, Column]:
    def named(key: str) -> Column:
        text = value(key)
        return _unescaped(text.where(text.differs("N/A")))

    def outcome(state: str, final_status: str | None) -> tuple[str, str]:
        return result_of(state, final_status), f"{state}/{final_status}" if final_status else state

    def queue(name: str | None) -> tuple[str | None]:
        return (full_name(name, hints.queues),)

    def account(tags: str | None) -> tuple[str | None]:
        return (account_in({"applicationTags": tags}, hints.settings.account_tag),)

    key, state = value("appId"), value("state")
    result, native_state = mapped(outcome, [TEXT, TEXT], state, named("finalStatus"))
    submitted_at, launched_at, ended_at = (value(name).integer() for name in ("startTime", "launchTime", "finishTime"))
    has_run = ~launched_at.known() | state.equals("FINISHED")
    started_at = launched_at.positive().otherwise(submitted_at.where(has_run))
    resources = value("resourceSeconds")
    gpus = resources.where(resources.holds(GPU)).split(f" {GPU}-seconds")
    return run_table(
        is_sound,
        origin=Origin.YARN_APPS,
        key=key,
        attempt=0,
        job_id=key,
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=launched_at.positive() - submitted_at,
        name=_unescaped(value("name")),
        user_name=named("user"),
        account=mapped(account, [TEXT], named("applicationTags"))[0] if hints.settings.account_tag else None,
        queue=mapped(queue, [TEXT], named("queue"))[0],
        application=named("applicationType"),
        native_state=native_state,
        wall_ms=(ended_at - started_at).otherwise(0),
        core_ms=value("vcoreSeconds").integer() * 1000,
        gpu_ms=gpus[0].where(gpus.sizes() > 1).split(" ")[-1].integer() * 1000,
        memory_mib_ms=value("memorySeconds").integer() * 1000,
    )


def _unescaped(text: Column) -> Column:
    def plain(escaped: str | None) -> tuple[str | None]:
        return (escaped and summary.unescaped(escaped),)

    has_escape = text.holds(r"\\")
    return choice(has_escape, mapped(plain, [TEXT], text.where(has_escape))[0], text).filled()
