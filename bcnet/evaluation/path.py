"""The path that the recorded car took, and a virtual car that moves beside it."""

import math
from dataclasses import dataclass

import numpy as np

from bcnet.records import Data

STRAY_METRES = 2.0

_PARKED_MPH = 0.5
# Across a longer gap between two frames, the path is a guess.
_LONGEST_STEP_SECONDS = 1.0
_SUBSTEP_METRES = 0.2
# A car that points across the path no longer follows it, however near it is.
_CROSSWISE = math.radians(80)


def step_seconds(data: Data) -> np.ndarray:
    """For each row, the time for which the car moved until the next.

    It is 0 while the car is parked, and NaN where a drive ends or the path is unknown.
    """
    frames = data.frames
    seconds = np.diff(frames["time"], append=np.nan)
    known = (
        (np.diff(frames["drive"], append=-1) == 0)
        & (seconds >= 0)
        & (seconds <= _LONGEST_STEP_SECONDS)
        & np.isfinite(frames["speed"])
    )
    return np.where(known, seconds * (frames["speed"] >= _PARKED_MPH), np.nan)


def why_no_path(data: Data) -> str | None:
    if data.rig is None:
        return "the geometry of this car and its camera is unknown"
    if np.isnan(data.frames["speed"]).all():
        return "the recording has no speed"
    if np.isnan(data.frames["time"]).all():
        return "the recording has no clock: its images' names hold no time"
    seconds = step_seconds(data)
    if np.isnan(seconds).all():
        return f"no two frames are within {_LONGEST_STEP_SECONDS:g} s of each other in one drive"
    if not np.nansum(seconds):
        return "the car never moves"
    return None


@dataclass
class VirtualCar:
    """A bicycle-model car that stays abreast of the recorded one."""

    offset: float = 0.0
    """Metres to the right of the path."""
    heading: float = 0.0
    """Radians that it points to the right of the path."""

    @property
    def strayed(self) -> bool:
        return abs(self.offset) >= STRAY_METRES or abs(self.heading) >= _CROSSWISE

    def advance(self, metres: float, curvature: float, path_curvature: float) -> None:
        """Turn at `curvature` while the path goes on by `metres`, or until the car strays."""

        def rates(offset: float, heading: float) -> tuple[float, float]:
            # On the inside of a bend the car has less far to go than the path.
            travel = (1 - path_curvature * offset) / math.cos(heading)
            return travel * math.sin(heading), travel * curvature - path_curvature

        substeps = max(1, math.ceil(metres / _SUBSTEP_METRES))
        length = metres / substeps
        for _ in range(substeps):
            drift, turn = rates(self.offset, self.heading)
            drift, turn = rates(self.offset + drift * length / 2, self.heading + turn * length / 2)
            self.offset += drift * length
            self.heading += turn * length
            if self.strayed:
                return
