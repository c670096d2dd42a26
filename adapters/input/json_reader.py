"""Reads JSON one value at a time, from a text of any size that may also hold banners, other documents or damage.

The standard decoder does the parsing, since it says where a value ends and where a fault lies. A streaming parser
such as ijson says neither, so it can give no line numbers and cannot go on after damage.
"""

from json import JSONDecodeError, JSONDecoder
from re import Match, Pattern
from typing import TextIO

from .bad_record import BadRecord

_CHUNK = 1 << 17
# No pattern needs to see further than this from where its match starts.
_REACH = 1 << 15
# Job names come with their tabs and line ends as they are.
_LENIENT = JSONDecoder(strict=False)


class NotJson(BadRecord):
    def __init__(self, error: JSONDecodeError) -> None:
        super().__init__("is not valid JSON")
        self.line, self.column = error.lineno, error.colno
        # How far the text made sense. The decoder blames the start of a string that the text ends in.
        self.reached = len(error.doc) if error.msg.startswith("Unterminated string") else error.pos


class TooLong(BadRecord):
    pass


def decode(text: str, decoder: JSONDecoder, start: int = 0) -> tuple[object, int]:
    """The value that starts there, and where it ends. A BadRecord's cause lacks its subject: "is not valid JSON"."""
    try:
        return decoder.raw_decode(text, start)
    except JSONDecodeError as error:
        raise NotJson(error) from None
    except RecursionError:
        raise BadRecord("is nested too deeply") from None
    except ValueError:
        raise BadRecord("holds a number of thousands of digits") from None


class Window:
    """A sliding view of a text that cannot seek, and may be one huge line."""

    def __init__(self, source: TextIO, start: str = "", line: int = 1) -> None:
        """`start` is what has been read from the source already, and `line` is the number of its first line."""
        self.line = line
        self._source = source
        self._text = start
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

    def seek(self, pattern: Pattern[str], leave: int = 0) -> Match[str] | None:
        """Move to the start of the pattern's next match, or else to `leave` characters before the end."""
        while True:
            self._fill(2 * _REACH)
            settled = len(self._text) - (0 if self._drained else _REACH)
            found = pattern.search(self._text, self._at)
            if found and found.start() < settled:
                self.advance(found.start() - self._at)
                return found
            if self._drained:
                self.advance(max(0, settled - leave - self._at))
                return None
            self.advance(settled - self._at)

    def take_value(self, longest: int) -> object:
        """Move past the JSON value that comes next, or raise BadRecord and stay.

        The text in view doubles, which keeps the time linear. So a value is sure to be read up to `longest`
        characters, and is given up at about twice that.
        """
        size = _REACH
        while True:
            self._fill(size)
            try:
                value, end = decode(self._text, _LENIENT, self._at)
            except NotJson as fault:
                if self._drained or fault.reached < len(self._text) - _REACH:
                    raise
                if size > longest:
                    raise TooLong(f"is over {longest >> 20} MiB long") from None
                size *= 2
            else:
                self.advance(end - self._at)
                return value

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
