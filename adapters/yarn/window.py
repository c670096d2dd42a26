"""A sliding view of a text that cannot seek, and may be one huge line."""

from re import Match, Pattern
from typing import TextIO

_CHUNK = 1 << 16
# No pattern needs to see further than this from where its match starts.
_REACH = 1 << 10


class Window:
    def __init__(self, source: TextIO) -> None:
        self.line = 1
        self._source = source
        self._text = ""
        self._at = 0
        self._drained = False

    def ahead(self, size: int) -> str:
        """The next characters, which are fewer than `size` only at the end."""
        self._fill(size)
        return self._text[self._at : self._at + size]

    def advance(self, size: int) -> None:
        self.line += self._text.count("\n", self._at, self._at + size)
        self._at += size

    def match(self, pattern: Pattern[str], offset: int = 0) -> Match[str] | None:
        self._fill(offset + _REACH)
        return pattern.match(self._text, self._at + offset)

    def take(self, pattern: Pattern[str]) -> Match[str] | None:
        """Move past the pattern, if it comes next."""
        if found := self.match(pattern):
            self.advance(len(found[0]))
        return found

    def seek(self, pattern: Pattern[str]) -> Match[str] | None:
        """Move to the start of the pattern's next match, or else to the end."""
        while True:
            self._fill(2 * _REACH)
            settled = len(self._text) - (0 if self._drained else _REACH)
            found = pattern.search(self._text, self._at)
            if found and found.start() < settled:
                self.advance(found.start() - self._at)
                return found
            self.advance(settled - self._at)
            if self._drained:
                return None

    def _fill(self, size: int) -> None:
        missing = size - (len(self._text) - self._at)
        if missing <= 0 or self._drained:
            return
        pieces = [self._text[self._at :]]
        while missing > 0 and not self._drained:
            pieces.append(self._source.read(_CHUNK))
            missing -= len(pieces[-1])
            self._drained = not pieces[-1]
        self._text, self._at = "".join(pieces), 0
