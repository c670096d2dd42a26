"""The `key=value` words of many lines at once."""

from .column import TEXT, Column, Lists, counting, repeated


class Pairs:
    def __init__(self, words: Lists) -> None:
        self._size, self._rows = len(words.edges) - 1, words.rows()
        self._halves = words.items.split("=", 1)
        keys = self._halves[0]
        self._codes = keys.codes()
        self._keys: dict[str, int] = {key: code for code, key in enumerate(keys.array.unique().to_pylist())}

    def __getitem__(self, key: str) -> Column:
        """Null where a line lacks the key."""
        if key not in self._keys:
            return repeated(None, TEXT, self._size)
        words = self._codes.equals(self._keys[key]).places()
        ends = self._halves.edges[words + 1].placed(self._rows[words], self._size)
        return self._halves.items[ends - 1]

    def has_no_key_twice(self) -> Column:
        codes = (self._rows * len(self._keys) + self._codes).codes()
        # Codes are given in order, so one that is no higher than all before it has been seen.
        is_repeat = codes[1:] <= codes.highest()[:-1]
        return ~counting(self._size).among(self._rows[1:].only(is_repeat))
