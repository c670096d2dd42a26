"""What may part the columns of a line that has no header to say so. sacct's --delimiter takes any text."""

import re
from collections import Counter
from collections.abc import Iterable

_MARKS = re.compile(r"\t|[^\w \t\r\n]+")
# Times, lengths, sizes and lists of resources hold these.
_WITHIN_VALUES = "-:.+=/"
_LONGEST_LINE = 4096
_MOST_TRIED = 8


def possible_delimiters(lines: Iterable[str]) -> list[str]:
    """The bar, and then the most frequent first."""
    found = Counter[str]()
    for line in lines:
        for marks in _MARKS.findall(line[:_LONGEST_LINE]):
            # An empty column doubles the delimiter, and a list of hosts puts a bracket before it.
            found.update({marks: 1, marks[-1]: 1})
    others = [marks for marks, _ in found.most_common() if marks != "|" and marks not in _WITHIN_VALUES]
    return ["|", *others[:_MOST_TRIED]]
