"""Threads that work ahead. Those for loading give way to questions."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

_Block = TypeVar("_Block")
_Result = TypeVar("_Result")


def workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "loading", _give_way)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(10)


def ahead(pool: Executor, count: int, work: Callable[[_Block], _Result], blocks: Iterable[_Block]) -> Iterator[_Result]:
    """Like `map`, while the next `count` are worked on."""
    under_way = deque[Future[_Result]]()
    for block in blocks:
        under_way.append(pool.submit(work, block))
        if len(under_way) > count:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()
