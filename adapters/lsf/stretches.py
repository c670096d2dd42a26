"""Finds the tokens of many well-formed records at once, from the places of their quotes alone.

A record is stretches of strings, with a gap of bare numbers after each. A reader steps from gap to gap, so a list of
any length is one step, and what it steps over is never copied. A doubled quote looks like the end of one string and
the start of the next, so the strings that are read or counted must hold none.
"""

from ..column import Column, Lists, pa, ranges
from ..piece import bytes_of, marks, parts


class Intervals:
    """Every `gap` is a column with a gap's number for each record."""

    def __init__(self, records: Column) -> None:
        content = bytes_of(records)
        quotes = marks('"', content).places()
        # From each quote up to the next: by turns a string, and what lies between two.
        self._parts = parts(content, quotes)
        self._sizes = quotes[1:] - quotes[:-1]
        self._gaps = ((self._sizes > len('" ')) & _every_second(len(self._sizes))).places()
        self.first = quotes[self._gaps].search(records.size().totals()[:-1])

    def text(self, gap: Column) -> Column:
        """From the quote before it to the blank after it."""
        return self._parts[self._gaps[gap]].text()

    def numbers(self, gap: Column, most: int | None = None) -> Lists:
        """As text. Only the first few are cut apart, if `most` is given."""
        return self.text(gap).part(2, -1).split(" ", most)

    def number(self, gap: Column) -> Column:
        """Of a gap that holds just one."""
        return self.text(gap).part(2, -1).integer()

    def string_after(self, gap: Column, place: int = 0) -> Column:
        return self._strings(self._gaps[gap] + (1 + 2 * place))

    def string_before(self, gap: Column) -> Column:
        return self._strings(self._gaps[gap] - 1)

    def count_after(self, gap: Column) -> Column:
        """Of the strings up to the next gap."""
        return (self._gaps[gap + 1] - self._gaps[gap]) >> 1

    def strings_after(self, gap: Column) -> Lists:
        places = ranges(self._gaps[gap] + 1, self.count_after(gap), 2)
        return places.holding(self._strings(places.items))

    def within(self, gap: Column) -> Column:
        """Keeps a step that a record's own count gave from leaving the piece."""
        return gap.where(gap < len(self._gaps))

    def _strings(self, places: Column) -> Column:
        """An empty one is null. Most are, and so cost no visit to the text."""
        return self._parts[places.where(self._sizes[places] > 1)].text().part(1)


def _every_second(size: int) -> Column:
    return Column(pa.Array.from_buffers(pa.bool_(), size, [None, pa.py_buffer(b"\xaa" * (size // 8 + 1))]))
