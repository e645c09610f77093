"""Closed-loop replay: the model steers a virtual car along the path of a recording."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bcnet.driving.pilot import Pilot
from bcnet.evaluation.offline import predict_finite
from bcnet.evaluation.path import STRAY_METRES, VirtualCar, step_seconds
from bcnet.evaluation.peaks import peaks
from bcnet.evaluation.warp import Warp
from bcnet.progress import progress_bar
from bcnet.records import Data
from bcnet.rig import CENTER, METRES_PER_SECOND_PER_MPH, Rig

OnFrame = Callable[[np.ndarray, float, float], object]

# What a person needs to take over and hand back, after Bojarski et al. (2016).
SECONDS_PER_STRAY = 6.0
SAME_MOMENT_SECONDS = 3.0

_WORST_LISTED = 5


@dataclass(frozen=True)
class Moment:
    """A place where the car strayed, or was farthest from the path."""

    row: int
    """Among the data's usable frames, from 0."""
    frame: str
    """The centre image's name."""
    source: str
    """The log that lists it."""
    offset: float
    """Metres to the right of the path."""
    strayed: bool

    @property
    def what(self) -> str:
        side = "right" if self.offset > 0 else "left"
        return f"strayed {side}" if self.strayed else f"{abs(self.offset):.2f} m {side}"

    def describe(self) -> str:
        return f"{self.what:13}  row {self.row:<6} {self.frame}"


@dataclass(frozen=True, eq=False)
class Replay:
    strays: int
    """How often the car got `STRAY_METRES` from the path and was put back."""
    seconds: float
    """The time driven, without stops and without the gaps between drives."""
    offsets: np.ndarray
    """For each row of the data: metres right of the path once its steering has acted.

    NaN where the row was not driven: parked, without a clock or speed, or the last of a drive.
    """
    steering: np.ndarray
    """Likewise: the model's answer to what the virtual car saw, within full lock."""
    worst: tuple[Moment, ...]
    """Every stray, then the largest other offsets if the strays are few."""

    @property
    def frames(self) -> int:
        return int(np.isfinite(self.offsets).sum())

    @property
    def mean_offset(self) -> float:
        return float(np.nanmean(np.abs(self.offsets)))

    @property
    def max_offset(self) -> float:
        return float(np.nanmax(np.abs(self.offsets)))

    @property
    def autonomy(self) -> float:
        """1 − 6 s × strays / time driven. It is negative for more than one stray in 6 s."""
        return 1 - SECONDS_PER_STRAY * self.strays / self.seconds

    def describe(self) -> str:
        lines = [
            f"Replay of {self.seconds:,.0f} s ({self.frames:,} of {len(self.offsets):,} frames): "
            f"{self.strays:,} stray{'s' * (self.strays != 1)} of {STRAY_METRES:g} m, "
            f"autonomy {self.autonomy:.0%}, mean offset {self.mean_offset:.2f} m.",
            "The worst moments, where recoveries are worth recording:",
        ]
        listed = self.worst[:_WORST_LISTED]
        several_logs = len({moment.source for moment in listed}) > 1
        lines += [f"  {one.describe()}" + f" in {one.source}" * several_logs for one in listed]
        if len(self.worst) > len(listed):
            lines.append(f"  and {len(self.worst) - len(listed):,} more; --json lists every stray")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        scores = ("strays", "autonomy", "mean_offset", "max_offset", "seconds", "frames")
        worst = [dataclasses.asdict(moment) for moment in self.worst]
        return {name: getattr(self, name) for name in scores} | {"worst": worst}


def replay(
    pilot: Pilot, data: Data, progress: bool = False, on_frame: OnFrame | None = None
) -> Replay:
    """Drive data for which `path.why_no_path` is None. Each drive starts on the path."""
    rig = data.rig
    assert rig, "replay needs the car's geometry"
    warp = Warp(rig)
    seconds = step_seconds(data)
    clock = np.nancumsum(seconds)
    metres = seconds * data.frames["speed"] * METRES_PER_SECOND_PER_MPH
    offsets, steering = np.full((2, len(data)), np.nan)
    strayed = np.zeros(len(data), bool)
    car = VirtualCar()
    with progress_bar("Replaying", len(data), "frames", show=progress) as bar:
        for row, recorded in enumerate(data.frames["steering"]):
            if seconds[row] > 0:
                view = _view_from(car, data, row, rig, warp)
                steering[row] = predict_finite(pilot, view[None], data, [row])[0, 0].clip(-1, 1)
                car.advance(metres[row], rig.curvature(steering[row]), rig.curvature(recorded))
                offsets[row], strayed[row] = car.offset, car.strayed
                if on_frame:
                    on_frame(view, float(steering[row]), float(clock[row] - seconds[row]))
            if strayed[row] or np.isnan(seconds[row]):
                car = VirtualCar()
            bar.update()
    worst = _worst_moments(data, offsets, strayed, clock)
    return Replay(int(strayed.sum()), float(clock[-1]), offsets, steering, worst)


def _view_from(car: VirtualCar, data: Data, row: int, rig: Rig, warp: Warp) -> np.ndarray:
    """The nearest camera's world, over the centre camera's bonnet, which moves with the car."""
    present = np.flatnonzero(data.frames["digest"][row]).tolist()
    camera = min(present, key=lambda camera: abs(car.offset - rig.camera_offsets[camera]))
    view = data.pixels(row)
    source = view if camera == CENTER else data.pixels(row, camera)
    view[: rig.bonnet_row] = warp(source, car.offset - rig.camera_offsets[camera], car.heading)
    return view


def _worst_moments(
    data: Data, offsets: np.ndarray, strayed: np.ndarray, clock: np.ndarray
) -> tuple[Moment, ...]:
    strays = np.flatnonzero(strayed).tolist()
    rows = peaks(offsets, clock, apart=SAME_MOMENT_SECONDS, count=_WORST_LISTED, taken=strays)
    names = data.names()[:, CENTER]
    return tuple(
        Moment(
            row, str(names[row]), data.part_of(row).source, float(offsets[row]), bool(strayed[row])
        )
        for row in rows
    )
