"""Makes one figure of its copies, with the same outcome in whatever order they come."""

from collections import defaultdict

from .records import Figure
from .schedulers import Origin


def better_figure(first: Figure, second: Figure) -> Figure:
    """The higher quality wins; then the one that was read later, which has grown."""
    if Origin[first.origin].traits.is_profile and first.quality == second.quality:
        return _united(first, second)
    return max(first, second, key=lambda figure: (figure.quality, figure.core_ms or 0, [*map(str, figure)]))


def _united(first: Figure, second: Figure) -> Figure:
    """Each copy of a slot may have been asked for other attributes. Taking the larger value keeps order out of it."""
    written: dict[str, list[str]] = defaultdict(list)
    for figure in (first, second):
        if figure.attribute_names and figure.attribute_values:
            for name, value in zip(figure.attribute_names.split(","), figure.attribute_values.split(","), strict=True):
                written[name].append(value)
    names = list(written) if first.attribute_names == second.attribute_names else sorted(written)
    pairs = zip(first, second, strict=True)
    return Figure._make(max((value for value in pair if value is not None), default=None) for pair in pairs)._replace(
        attribute_names=",".join(names) or None,
        attribute_values=",".join(max(written[name], key=lambda value: (float(value), value)) for name in names)
        or None,
    )
