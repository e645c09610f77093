"""A car's attempt at laps of a circuit, and its score, whoever does the steering."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bcnet.practice.car import STEP_SECONDS
from bcnet.practice.options import LapOptions
from bcnet.practice.renderer import load_renderer
from bcnet.practice.track import Place, load_track

STEPS_PER_FRAME = 4  # 12.5 Hz, amid the simulator's 10 to 15
FRAMES_PER_SECOND = 1 / (STEPS_PER_FRAME * STEP_SECONDS)

COMPLETED = "completed"
LEFT_THE_ROAD = "left the road"
STALLED = "stood still"
NOT_FINITE = "got steering or throttle that is not a number"

_STALL_SECONDS = 10.0  # without gaining a metre


@dataclass(frozen=True, eq=False)
class LapResult:
    """How an attempt went. It ends early when a wheel crosses the road's edge."""

    options: LapOptions
    outcome: str
    """`COMPLETED`, or what the car did instead."""
    length: float
    """Metres in all the laps asked for."""
    distance: np.ndarray
    """At each frame and at the end: metres gained along the centre line."""
    offset: np.ndarray
    """Likewise: metres to the right of the centre line."""
    steering: np.ndarray
    """Likewise: the steering in force."""
    mph: np.ndarray
    """Likewise: the car's speed."""
    sway: float
    """The root mean square of the car's speed across the road, in m/s.

    A car that holds any steady line scores 0. Weaving scores more the wider and faster it is.
    """

    @property
    def completed(self) -> bool:
        return self.outcome == COMPLETED

    @property
    def completion(self) -> float:
        """The share of the distance that was driven, from 0 to 1."""
        return float(np.clip(self.distance[-1] / self.length, 0, 1))

    @property
    def mean_offset(self) -> float:
        return float(np.abs(self.offset).mean())

    @property
    def max_offset(self) -> float:
        return float(np.abs(self.offset).max())

    def describe(self) -> str:
        options = self.options
        laps = "1 lap" if options.laps == 1 else f"{options.laps} laps"
        course = f"the {options.track} practice track ({options.direction}, {options.speed:g} mph)"
        if self.completed:
            verdict = f"The car completed {laps} of {course}."
        else:
            verdict = (
                f"The car {self.outcome} after {self.completion * self.length:.0f} m, "
                f"{math.floor(100 * self.completion)}% of {laps} of {course}."
            )
        return (
            f"{verdict}\nIt was {self.mean_offset:.2f} m from the centre on average and "
            f"{self.max_offset:.2f} m at most, with a sway of {self.sway:.2f} m/s."
        )

    def to_json(self) -> dict[str, Any]:
        """The options and the scores, without the arrays."""
        scores = ("outcome", "completed", "completion", "mean_offset", "max_offset", "sway")
        return dataclasses.asdict(self.options) | {name: getattr(self, name) for name in scores}


class Lap:
    """Starts parked on the line. Call `control` and `step` until there is an outcome."""

    def __init__(self, options: LapOptions) -> None:
        self._options = options
        self._track = load_track(options.track, options.direction)
        self._renderer = load_renderer(options.track)
        self._place = Place(0, 0, 0)
        self._steps = 0
        self._last_metre = (0.0, 0.0)  # the distance and the time
        self._sideways_squares = 0.0
        self._samples: list[tuple[float, float, float, float]] = []
        self.car = self._track.car_at(self._place)
        self.length = options.laps * self._track.length
        self.distance = 0.0
        self.outcome: str | None = None

    @property
    def seconds(self) -> float:
        return self._steps * STEP_SECONDS

    @property
    def frame_is_due(self) -> bool:
        return self._steps % STEPS_PER_FRAME == 0

    @property
    def whole_metres(self) -> int:
        """The distance, for a progress bar that ends at `int(length)`."""
        return int(min(max(self.distance, 0), self.length))

    def jpeg(self) -> bytes:
        """What the centre camera sees now."""
        return self._renderer.jpeg(self.car)

    def control(self, steering: float, throttle: float) -> None:
        if math.isfinite(steering) and math.isfinite(throttle):
            self.car.steering, self.car.throttle = steering, throttle
        else:
            self.outcome = self.outcome or NOT_FINITE

    def step(self) -> None:
        """One step of physics, unless the attempt is over."""
        if self.outcome:
            return
        if self.frame_is_due:
            self._samples.append(self._sample())
        self.car.step()
        self._steps += 1
        earlier, self._place = self._place, self._track.locate(self.car)
        self.distance += self._track.between(earlier, self._place)
        self._sideways_squares += (self.car.speed * math.sin(self._place.angle)) ** 2
        if self.distance >= self._last_metre[0] + 1:
            self._last_metre = (self.distance, self.seconds)

        if abs(self._place.offset) > self._track.room:
            self.outcome = LEFT_THE_ROAD
        elif self.distance >= self.length:
            self.outcome = COMPLETED
        elif self.seconds > self._last_metre[1] + _STALL_SECONDS:
            self.outcome = STALLED

    def result(self) -> LapResult:
        assert self.outcome, "the attempt is still going"
        distance, offset, steering, mph = np.array([*self._samples, self._sample()]).T
        sway = math.sqrt(self._sideways_squares / max(self._steps, 1))
        return LapResult(
            self._options, self.outcome, self.length, distance, offset, steering, mph, sway
        )

    def _sample(self) -> tuple[float, float, float, float]:
        return self.distance, self._place.offset, self.car.steering, self.car.mph
