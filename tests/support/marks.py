import pytest


def thorough(*cases):
    """More cases of a slow test, which run only with `-m thorough`."""
    return [pytest.param(*case, marks=pytest.mark.thorough) for case in cases]
