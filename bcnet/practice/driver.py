"""The built-in driver, who knows the centre line and makes the drives of a recording."""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from bcnet.practice.car import STEP_SECONDS, Car
from bcnet.practice.options import RecordOptions
from bcnet.practice.track import Place, Track, load_track
from bcnet.rig import SIMULATOR

STEPS_PER_ROW = 5
ROW_SECONDS = STEPS_PER_ROW * STEP_SECONDS

_AIM_METRES = 12.0
_WANDER_METRES = 0.05  # of each of three waves
_RECOVERED_METRES = 0.25
_TAP_STEERING = (0.15, 0.4)


def steering_to_follow(track: Track, car: Car, offset: float = 0.0) -> float:
    """Steer with the bend, and toward a line `offset` metres right of the centre."""
    place = track.locate(car)
    # The steering is held for a row, so the bend that counts is the one halfway through it.
    bend = track.curvature(place.distance + car.speed * ROW_SECONDS / 2)
    miss = offset - place.offset - _AIM_METRES * math.sin(place.angle)
    with_bend = math.degrees(math.atan(SIMULATOR.wheelbase * bend)) / SIMULATOR.full_lock_degrees
    return with_bend + SIMULATOR.steering_toward(miss, _AIM_METRES)


class _Driver:
    """Follows the centre line as a person would: not exactly, and perhaps with keys."""

    def __init__(self, track: Track, options: RecordOptions, random: np.random.Generator) -> None:
        self._track = track
        self._options = options
        self._random = random
        self._wavelengths = random.uniform(70, 220, 3)
        self._phases = random.uniform(0, math.tau, 3)
        self._owed = 0.0

    def laps(self) -> list[Car]:
        goal = self._options.laps * self._track.length
        return self._drive(Place(0, 0, 0), until=lambda driven, _: driven >= goal)

    def recoveries(self) -> Iterator[list[Car]]:
        """Spread round the lap, from alternate sides, each pointing a little off the road."""
        count = self._options.recoveries
        for number in range(count):
            side = (-1) ** number
            start = Place(
                distance=(number + self._random.random()) / count * self._track.length,
                offset=side * self._random.uniform(0.7, 0.9) * self._track.room,
                angle=side * math.radians(self._random.uniform(0, 6)),
            )
            yield self._drive(start, until=lambda _, offset: abs(offset) < _RECOVERED_METRES)

    def _drive(self, place: Place, until: Callable[[float, float], bool]) -> list[Car]:
        """The car at each row, until the metres driven and the offset say stop."""
        car = self._track.car_at(place)
        car.cruise(self._options.speed)
        rows = []
        driven = self._owed = 0.0
        while not until(driven, place.offset):
            waves = np.sin(math.tau * driven / self._wavelengths + self._phases)
            wanted = steering_to_follow(self._track, car, _WANDER_METRES * float(waves.sum()))
            car.steering = min(max(self._tap(wanted) if self._options.keyboard else wanted, -1), 1)
            rows.append(dataclasses.replace(car))
            for _ in range(STEPS_PER_ROW):
                car.step()
            earlier, place = place, self._track.locate(car)
            driven += self._track.between(earlier, place)
        return rows

    def _tap(self, wanted: float) -> float:
        """Hold straight until enough steering is owed, then give it all at once."""
        self._owed += wanted
        if abs(self._owed) < self._random.uniform(*_TAP_STEERING):
            return 0.0
        tap, self._owed = self._owed, 0.0
        return tap


def make_drives(options: RecordOptions) -> list[list[Car]]:
    """Each unbroken drive of a recording, as the car at every row."""
    random = np.random.default_rng(options.seed)
    drives = []
    for direction in options.directions:
        driver = _Driver(load_track(options.track, direction), options, random)
        drives += [driver.laps(), *driver.recoveries()]
    return drives
