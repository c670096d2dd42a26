"""Threads for loading, which gives way to questions."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor


def workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "loading", _give_way)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(10)
