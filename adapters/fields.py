"""Finds the fields of many lines at once, and copies only those that are asked for."""

from .column import Column, concatenated, integers
from .piece import parts


class Fields:
    def __init__(self, lines: Column, content: Column, is_last: Column) -> None:
        """`is_last` tells which bytes of the content end a field. Every line end does."""
        edges = concatenated(integers([0]), is_last.places() + 1)
        self._parts = parts(content, edges)
        self._firsts = edges.search(lines.size().totals()[:-1])

    def text(self, lines: Column, place: int) -> Column:
        """With its separator. The lines are given by their places, and must have that many fields."""
        return self._parts[self._firsts[lines] + place].text()
