import pytest


def thorough(*cases):
    """More cases of a slow test, which run only with `-m thorough`."""
    return [pytest.param(*case, marks=pytest.mark.thorough) for case in cases]


def few_then_thorough(count, values):
    """For one parameter whose values go the same way through the code: the first few always run."""
    values = list(values)
    return [*values[:count], *thorough(*((value,) for value in values[count:]))]
