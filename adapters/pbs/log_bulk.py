"""Reads a log's ordinary E records as columns, and passes the other lines through log.py in their order."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...model.enums import Result
from ...model.records import Record, Skipped
from ..column import TRUTH, Column, choice, pa
from ..format import Hints, whole_lines
from ..pairs import Pairs
from ..piece import Piece
from .log import STAMP, Entry, Log
from .runs_bulk import runs

# A quoted value with a blank in it is not ordinary.
_WORD = r"""[\w.]+=(?:[^ "';\r\n\x00][^ ;\r\n\x00]*|"[^ ";\r\n\x00]*")?"""
_ORDINARY = rf"{STAMP};(?:E;[!-:<-~]*;{_WORD}(?: {_WORD})* ?|[A-DF-Za-z];[!-:<-~]*;[^;\r\n]*)"
_LONGEST_ID = 400
_START = Skipped("S")


class Reader:
    whole = staticmethod(whole_lines)

    def __init__(self, hints: Hints) -> None:
        self._log = Log(hints)

    def __call__(self, content: bytes, first_line: int) -> Callable[[], tuple[Any, list[Record]]]:
        piece = Piece(content, first_line)
        fits = piece.matching(_ORDINARY)
        stamps, types, ids, messages = map(piece.lines.split(";", 3).__getitem__, range(4))
        fits &= ids.size() <= _LONGEST_ID
        messages = messages.trimmed("\r\n")
        ends = (fits & types.equals("E") & ~ids.holds(r"\[\]")).places()
        table, is_taken = runs(ids[ends], Pairs(messages[ends].trimmed(" ").split(" ")))
        ended_at = Column(table["ended_at"].combine_chunks()).placed(ends.only(is_taken), len(fits))
        columns = stamps, types.where(fits), ids, messages.where(~ended_at.known()), ended_at
        return partial(self._join, piece, first_line, table, [column.values() for column in columns])

    def close(self) -> list[Record]:
        return list(self._log.close())

    def _join(self, piece: Piece, first_line: int, table: Any, lines: list[list[Any]]) -> tuple[Any, list[Record]]:
        log = self._log
        records: list[Record] = []
        deleted: list[bool] = []
        for place, (stamp, kind, job, message, ended_at) in enumerate(zip(*lines, strict=True)):
            if ended_at:
                had_start, is_deleted = log.pass_over(stamp, job, ended_at)
                deleted.append(is_deleted)
                if had_start:
                    records.append(_START)
            elif kind:
                records += log.take(Entry(first_line + place, stamp, kind, job, message))
            else:
                records += log.read(piece.text(place, place + 1), first_line + place)
        results = choice(Column(pa.array(deleted, TRUTH)), Result.CANCELLED, Column(table["result"]))
        return table.set_column(table.schema.get_field_index("result"), "result", results.array), records
