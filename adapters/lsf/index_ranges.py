"""The array elements that one record stands for, where LSF combined those that ended without starting."""

# The idx of such a record.
COMBINED_ELEMENTS = -1
_RANGES_SHOWN = 8


def elements_of(announced: int, numbers: str) -> tuple[str, int] | tuple[None, None]:
    """Their indexes in bsub's syntax, `1-9:2,40`, and how many they are. None if they cannot be read."""
    wanted = 3 * max(announced, 0)
    bounds = [int(number) for number in numbers.split()[:wanted]]
    if not bounds or len(bounds) < wanted:
        return None, None
    triples = list(zip(bounds[0::3], bounds[1::3], bounds[2::3], strict=True))
    if not all(0 < first <= last and step > 0 for first, last, step in triples):
        return None, None
    ranges = [range(first, last + 1, step) for first, last, step in triples]
    # An element ends once, so the first few ranges tell records apart.
    shown = ",".join(map(_written, ranges[:_RANGES_SHOWN]))
    return shown + (",..." if len(ranges) > _RANGES_SHOWN else ""), sum(map(len, ranges))


def _written(indexes: range) -> str:
    if len(indexes) == 1:
        return str(indexes[0])
    step = f":{indexes.step}" if indexes.step > 1 else ""
    return f"{indexes[0]}-{indexes[-1]}{step}"
