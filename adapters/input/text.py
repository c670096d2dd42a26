"""Turns a stream of bytes, compressed or not, into the text that a format reads."""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from xopen import xopen  # pyright: ignore[reportUnknownVariableType]

from ...model import limits
from ...model.errors import Code, Problem

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_HEAD_BYTES = 1 << 16
# UTF-16 or UTF-32 that was decoded as UTF-8: a byte order mark or none, and NULs between the letters.
_WIDE = re.compile(r"\0{0,2}\ufffd{2}[^\0]{0,200}\0[^\0]?\0|\0{0,3}(?:[^\0]\0{1,3}){8}")

SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel, as "CSV UTF-8"), or convert it with `iconv -f ENCODING -t UTF-8`.'


class _Joined(io.RawIOBase):
    """Chunks as a file. A read is short only at the end, so that one peek sees a whole head."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target, filled = memoryview(buffer), 0
        while filled < len(target):
            if not self._rest:
                if (chunk := next(self._chunks, None)) is None:
                    break
                self._rest = memoryview(chunk)
            size = min(len(self._rest), len(target) - filled)
            target[filled : filled + size], self._rest = self._rest[:size], self._rest[size:]
            filled += size
        return filled


class Text:
    def __init__(self, chunks: Iterator[bytes], most_bytes: int | None = None) -> None:
        self.bytes_read = self.bytes_given = 0
        self._most_bytes = most_bytes
        # Why a compressed file stopped early. What came before is still read.
        self.damage: str | None = None
        plain = io.BufferedReader(_Joined(self._decompressed(chunks)), _HEAD_BYTES)
        head = plain.peek(_HEAD_BYTES)
        # Their members would be read as one log, with the archive's own bytes in between.
        if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
            raise Problem(Code.UNKNOWN_FORMAT, "This is a tar or zip archive. Unpack it, and import the folder.")
        self.head = head.decode("utf-8-sig", "replace")
        self.stream = io.TextIOWrapper(plain, "utf-8-sig", "replace", newline="\n")

    def _decompressed(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        source = io.BufferedReader(_Joined(map(self._counted, chunks)))
        try:
            with xopen(source, "rb", threads=0) as file:
                # Damage takes the whole of the read that meets it.
                while chunk := file.read(1 << 20 if file is source else _HEAD_BYTES // 8):
                    self.bytes_read += len(chunk)
                    self._check_size()
                    yield chunk
        except Problem:
            raise
        except Exception as error:  # each compression library has errors of its own
            self.damage = f"the compressed data is damaged or cut off ({error}), so the rest of the file is lost"

    def _counted(self, chunk: bytes) -> bytes:
        self.bytes_given += len(chunk)
        return chunk

    def _check_size(self) -> None:
        if self._most_bytes is None:
            return
        if max(self.bytes_read, self.bytes_given) > self._most_bytes:
            raise too_large(self._most_bytes)
        if self.bytes_read > max(limits.FREE_EXPANSION_BYTES, limits.EXPANSION.value * self.bytes_given):
            raise Problem(
                Code.TOO_LARGE,
                f"The file expands to over {limits.EXPANSION.value} times its size, which no log does. "
                "If it is one, decompress it first.",
            )


def is_utf16(head: str) -> bool:
    """Only to say why a file is refused. No encoding is ever guessed."""
    return bool(_WIDE.match(head))


def check_not_utf16(head: str) -> None:
    if is_utf16(head):
        raise Problem(Code.BAD_INPUT, f"This is not UTF-8: it looks like UTF-16. {SAVE_AS_UTF8}")


def too_large(most_bytes: int) -> Problem:
    return Problem(
        Code.TOO_LARGE,
        f"The file holds over {most_bytes >> 20:,} MiB. Split it, or raise max_upload_mib. "
        "Records that were loaded before the limit do not double when they come again.",
    )
