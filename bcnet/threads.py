"""Work on other threads, which is enough where reading and decoding release the GIL."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from bcnet import hardware

T = TypeVar("T")
R = TypeVar("R")
_NICENESS = 5


def in_background(work: Callable[[], R]) -> Future[R]:
    pool = ThreadPoolExecutor(1)
    done = pool.submit(work)
    pool.shutdown(wait=False)
    return done


def give_way() -> None:
    """Lower the priority of this thread and of those it starts. Only Linux sets it by thread."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int = 0) -> list[R]:
    pool = ThreadPoolExecutor(threads or min(hardware.cores(), 16))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
