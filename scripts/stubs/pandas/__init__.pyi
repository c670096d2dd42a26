# Polars and Arrow name this package in their signatures. Without it, pyright takes each of those for unknown.
from typing import Any

def __getattr__(name: str) -> Any: ...
