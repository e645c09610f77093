"""Laps of a practice track with a model at the wheel."""

import io
import math
from collections.abc import Callable

import numpy as np
from PIL import Image

from bcnet.practice.car import Car
from bcnet.practice.lap import FRAMES_PER_SECOND, STEPS_PER_FRAME, Lap, LapResult
from bcnet.practice.options import LapOptions
from bcnet.practice.renderer import load_renderer
from bcnet.practice.track import Place, load_track
from bcnet.progress import progress_bar

__all__ = ["FRAMES_PER_SECOND", "LapOptions", "LapResult", "car_at", "drive_laps", "seen_at"]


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


def car_at(result: LapResult, sample: int) -> Car:
    """The car at one of an attempt's samples. It points the way that it was moving."""
    around = [max(sample - 1, 0), min(sample + 1, len(result.distance) - 1)]
    angle = math.atan2(np.diff(result.offset[around])[0], np.diff(result.distance[around])[0])
    track = load_track(result.options.track, result.options.direction)
    return track.car_at(Place(result.distance[sample], result.offset[sample], angle))


def seen_at(result: LapResult, sample: int) -> np.ndarray:
    """What the car saw there, rendered again so that an attempt need keep no frames."""
    return np.array(
        load_renderer(result.options.track).image(car_at(result, sample)).convert("RGB")
    )
