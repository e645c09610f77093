"""Laps of a practice track with a model at the wheel."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from bcnet.practice.lap import FRAMES_PER_SECOND, STEPS_PER_FRAME, Lap, LapResult
from bcnet.practice.options import LapOptions
from bcnet.progress import progress_bar

__all__ = ["FRAMES_PER_SECOND", "LapOptions", "LapResult", "drive_laps"]


def drive_laps(
    steer: Callable[[np.ndarray], np.ndarray],
    options: LapOptions | None = None,
    on_frame: Callable[[np.ndarray, float], object] | None = None,
    progress: bool = False,
) -> LapResult:
    """Drive at a steady speed until the laps are done or a wheel leaves the road.

    `steer` maps uint8 frames `(n, 160, 320, 3)` to `(n, outputs)`, with steering in column 0.
    `on_frame` gets each frame and its finite steering, `FRAMES_PER_SECOND` times a second driven.
    """
    options = options or LapOptions()
    lap = Lap(options)
    lap.car.cruise(options.speed)
    with progress_bar(f"Driving {options.track}", int(lap.length), "m", show=progress) as bar:
        while not lap.outcome:
            frame = np.array(Image.open(io.BytesIO(lap.jpeg())))
            steering = float(steer(frame[None])[0, 0])
            lap.step()  # the simulator moves on while the answer is on its way
            lap.control(steering, lap.car.throttle)
            for _ in range(STEPS_PER_FRAME - 1):
                lap.step()
            if on_frame and np.isfinite(steering):
                on_frame(frame, steering)
            bar.update(lap.whole_metres - bar.n)
    return lap.result()
