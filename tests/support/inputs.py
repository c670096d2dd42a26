"""Small files in the schedulers' formats, with names and numbers made up for the tests. Every checkout has them."""

from pathlib import Path


def made_up(name):
    return Path(__file__).resolve().parents[1] / "inputs" / name
