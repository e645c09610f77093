"""The work that every contender is given, and how it is timed."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from bcnet import hardware
from bcnet.logs import find_recording, read_log
from bcnet.logs.images import ImageChecker
from bcnet.models.networks import NETWORKS
from bcnet.pipeline.examples import CORRECTION_SIGNS

Figures = dict[str, float]

BATCH = 64
_CORRECTION = 0.1
_STEP_SECONDS = 3.0


class Work:
    """Every image of a recording with its label, and the rows that the network crops."""

    def __init__(self, recording: str, network: str = "nvidia") -> None:
        log = read_log(find_recording(Path(recording))[0])
        rows, cameras = np.nonzero(log.names != "")
        self.paths = [os.path.join(log.image_folder, name) for name in log.names[rows, cameras]]
        signs = np.array(CORRECTION_SIGNS)[cameras]
        self.angles = (log.rows["steering"][rows] + _CORRECTION * signs).astype(np.float32)
        self.network = network
        self.view = NETWORKS[network].view(ImageChecker(log).frame_size)

    def __len__(self) -> int:
        return len(self.paths)


def has_bfloat16() -> bool:
    return hardware.bfloat16_units() is not None


def rate(images: float, work: Callable[[], object]) -> Figures:
    start = time.perf_counter()
    work()
    return {"images/s": images / (time.perf_counter() - start)}


def drain(batches: Iterable[Any], epochs: int = 1) -> None:
    for _ in range(epochs):
        for _ in batches:
            pass


def steady_rate(images: int, call: Callable[[], object]) -> Figures:
    """The rate of a call that handles `images` and returns when done, once it is warm."""
    call()
    call()
    calls, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < _STEP_SECONDS:
        call()
        calls += 1
    return {"images/s": calls * images / seconds}
