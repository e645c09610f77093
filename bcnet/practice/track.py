"""The circuits' centre lines, and where a car is on them."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bcnet.practice.car import Car
from bcnet.rig import SIMULATOR

_SPACING = 0.5  # metres between the centre line's points, nearly


@dataclass(frozen=True)
class _Layout:
    corners: tuple[tuple[int, int], ...]
    """A closed polygon in metres, with the start on its first point."""
    rounding: float
    """The length in metres over which its corners are blurred into bends."""
    width: float


# fmt: off
_LAYOUTS = {
    "lake": _Layout(
        ((70, 0), (150, 0), (215, 25), (245, 85), (215, 150), (160, 160), (112, 134), (60, 160),
         (0, 150), (-30, 95), (-25, 35), (10, 0)),
        rounding=14.0,
        width=8.0,
    ),
    "mountain": _Layout(
        ((60, 0), (10, 0), (-15, 35), (10, 65), (-5, 110), (25, 140), (60, 125), (62, 80), (85, 58),
         (110, 80), (112, 125), (150, 140), (180, 105), (160, 65), (178, 25), (150, -10), (110, 8)),
        rounding=9.5,
        width=7.0,
    ),
}
# fmt: on


class Place(NamedTuple):
    """A car's position as seen from the centre line."""

    distance: float
    """Metres from the start, within one lap."""
    offset: float
    """Metres to the right of the line."""
    angle: float
    """Radians that the car points to the right of the line."""


class Track:
    """A closed centre line in the order it is driven. Points are complex: east + north × j."""

    def __init__(self, points: np.ndarray, width: float) -> None:
        self.points = points
        self.width = width
        self.length = float(np.abs(np.roll(points, -1) - points).sum())
        self.spacing = self.length / len(points)
        self.tangents = np.exp(1j * np.angle(np.roll(points, -1) - np.roll(points, 1)))
        turns = np.angle(np.roll(self.tangents, 1) / np.roll(self.tangents, -1))
        self.curvatures = turns / (2 * self.spacing)  # positive to the right

    @property
    def room(self) -> float:
        """The offset at which a wheel reaches the road's edge."""
        return (self.width - SIMULATOR.width) / 2

    def curvature(self, distance: float) -> float:
        return float(self.curvatures[self._index(distance)])

    def car_at(self, place: Place) -> Car:
        """A parked car."""
        index = self._index(place.distance)
        point = self.points[index] - 1j * self.tangents[index] * place.offset
        heading = float(np.angle(self.tangents[index])) - place.angle
        return Car(float(point.real), float(point.imag), heading)

    def locate(self, car: Car) -> Place:
        from_points = complex(car.x, car.y) - self.points
        index = int(np.abs(from_points).argmin())
        local = complex(from_points[index] / self.tangents[index])
        heading = float(np.angle(self.tangents[index])) - self.curvatures[index] * local.real
        return Place(
            (index * self.spacing + local.real) % self.length,
            -local.imag,
            math.remainder(heading - car.heading, math.tau),
        )

    def between(self, earlier: Place, later: Place) -> float:
        """The metres gained from one place to a nearby one, across the start line too."""
        return math.remainder(later.distance - earlier.distance, self.length)

    def _index(self, distance: float) -> int:
        return round(distance / self.spacing) % len(self.points)


@functools.cache
def load_track(name: str, direction: str = "forward") -> Track:
    layout = _LAYOUTS[name]
    polygon = _evenly_spaced(np.array([complex(*corner) for corner in layout.corners]))
    frequencies = np.fft.fftfreq(len(polygon), _SPACING)
    gaussian = np.exp(-2 * (np.pi * frequencies * layout.rounding) ** 2)
    points = _evenly_spaced(np.fft.ifft(np.fft.fft(polygon) * gaussian))
    return Track(points if direction == "forward" else np.roll(points[::-1], 1), layout.width)


def _evenly_spaced(loop: np.ndarray) -> np.ndarray:
    closed = np.append(loop, loop[0])
    distances = np.append(0, np.abs(np.diff(closed)).cumsum())
    wanted = np.linspace(0, distances[-1], round(distances[-1] / _SPACING), endpoint=False)
    return np.interp(wanted, distances, closed)
