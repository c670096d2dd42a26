"""Text as lines of bounded length: one by one, or in blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from ...model import limits

# Each block costs some 15 ms whatever its size, and larger ones cost memory.
BLOCK_CHARACTERS = 8 << 20
# Each line costs work, however short it is.
_BLOCK_LINES = 50_000
_PART_CHARACTERS = 1 << 16
# Past this, what has no end in sight is no record, and is cut at a line.
_LONGEST_CONTINUATION = 4 * limits.RECORD_BYTES.value


class Block(NamedTuple):
    first_line: int
    # Each holds whole lines, with their line feeds.
    parts: list[str]
    # What follows the last line feed. Only the end of a file has any.
    unended: str
    # Of the whole lines.
    line_count: int = 0


def lines(text: TextIO, longest: int = limits.RECORD_BYTES.value) -> Iterator[str]:
    """Each with its line end. Of one that is too long, only enough to show that it is."""
    while line := text.readline(longest + 1):
        yield line
        while len(line) > longest and not line.endswith("\n"):
            line = text.readline(longest + 1)


def blocks(text: TextIO, record_start: re.Pattern[str] | None = None) -> Iterator[Block]:
    """Where a record can span lines, `record_start` matches its first, and a block starts only there."""
    first_line, next_start = 1, ""
    while (parts := _read_a_block(text)) or next_start:
        parts.insert(0, next_start)
        next_start = _read_to_next_record(text, record_start, parts) if record_start else ""
        block = _block(first_line, parts)
        yield block
        first_line += block.line_count


def _read_a_block(text: TextIO) -> list[str]:
    """In small parts, each of whole lines: the system is slow to hand out large stretches of memory."""
    parts: list[str] = []
    room, line_count = BLOCK_CHARACTERS, 0
    while room > 0 and line_count < _BLOCK_LINES and (part := text.read(min(room, _PART_CHARACTERS))):
        parts.append(part if part.endswith("\n") else part + _rest_of_line(text))
        room -= len(parts[-1])
        line_count += _line_feeds_in(part)
    return parts


def _block(first_line: int, parts: list[str]) -> Block:
    last_lines, line_feed, unended = parts[-1].rpartition("\n")
    whole = [part for part in (*parts[:-1], last_lines + line_feed) if part]
    return Block(first_line, whole, unended, sum(map(_line_feeds_in, whole)))


def _line_feeds_in(part: str) -> int:
    # Five times as fast as `count`, which looks at one character at a time.
    encoded = part.encode()
    return len(encoded) - len(encoded.replace(b"\n", b""))


def _rest_of_line(text: TextIO) -> str:
    longest = limits.RECORD_BYTES.value
    line = skipped = text.readline(longest + 1)
    if len(line) <= longest or line.endswith("\n"):
        return line
    while skipped and not skipped.endswith("\n"):
        skipped = text.readline(longest)
    return line + "\n"


def _read_to_next_record(text: TextIO, record_start: re.Pattern[str], parts: list[str]) -> str:
    """Add the lines before it to `parts`, and give its first line."""
    size = 0
    while line := _rest_of_line(text):
        if record_start.match(line) or size > _LONGEST_CONTINUATION:
            return line
        parts.append(line)
        size += len(line)
    return ""
