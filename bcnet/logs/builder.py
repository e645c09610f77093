"""What every reader does with its rows: check them, split them into drives, make the table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from bcnet import limits, rig
from bcnet.errors import BcnetError
from bcnet.logs.names import file_names, find_image_folder
from bcnet.logs.table import ROW, Damage, Log, refuse_if_too_damaged

MEASUREMENTS = ("steering", "throttle", "brake", "speed")

_FULL_SCALE = 1.01  # joysticks overshoot a little
_LARGEST = {"steering": _FULL_SCALE, "throttle": _FULL_SCALE, "brake": _FULL_SCALE, "speed": 1000}
_LARGEST_WHEEL_DEGREES = 1440
_DAMAGE_ALWAYS_COUNTED = 10_000
_GAP_SECONDS = 1.0
_SLOW_RECORDER_GAP_SECONDS = 10.0


class LogBuilder:
    """Collects a log's rows, a block at a time."""

    def __init__(self, path: Path, kind: str, steering_unit: str, most_rows: int) -> None:
        self.path, self.kind, self.steering_unit = path, kind, steering_unit
        self.left_out: Counter[str] = Counter()
        self._most_rows = most_rows
        self._damage: list[Damage] = []
        self._rows = [np.empty(0, ROW)]
        self._names = [np.empty((0, len(rig.CAMERAS)), object)]
        self._largest = dict(_LARGEST)
        if steering_unit == rig.DEGREES:
            self._largest["steering"] = _LARGEST_WHEEL_DEGREES
        self._past_full_lock = 0
        self._first_past_full_lock = ""

    def skip(self, place: str, cause: str) -> None:
        self._damage.append(Damage(place, cause))

    def add(
        self,
        place_of: Callable[[int], str],
        paths: Sequence[Sequence[str]],
        columns: Mapping[str, Sequence[float] | np.ndarray],
        clock: Callable[[list[str]], np.ndarray] | None = None,
    ) -> None:
        """Add the sound rows of a block, and note the others as damage.

        `paths` has a column for each camera, and `columns` one for any of `ROW`'s fields. There,
        "drive" is any number that changes where the log itself shows a break. `clock` reads the
        time from the centre images' names.
        """
        rows = np.empty(len(paths[0]), ROW)
        rows["drive"] = columns.get("drive", 0)
        for field in ("time", *MEASUREMENTS):
            rows[field] = columns.get(field, np.nan)
        names = np.full((len(rows), len(rig.CAMERAS)), "", object)
        for camera, column in enumerate(paths):
            names[:, camera] = file_names(column)
        if clock:
            rows["time"] = clock(names[:, rig.CENTER].tolist())

        sound = names[:, rig.CENTER] != ""
        for row in np.flatnonzero(~sound).tolist():
            self.skip(place_of(row), "the row names no centre image")
        for field in MEASUREMENTS:
            wrong = np.abs(rows[field]) > self._largest[field]
            if field == "steering":
                wrong |= np.isnan(rows[field])
            for row in np.flatnonzero(wrong & sound).tolist():
                self._skip_value(place_of(row), field, rows[field][row])
            sound &= ~wrong
        self._rows.append(rows[sound])
        self._names.append(names[sound])

    def refuse_if_hopeless(self) -> None:
        """Stop early where even sound rows from here to the end would not save the log."""
        if len(self._damage) > max(_DAMAGE_ALWAYS_COUNTED, limits.DAMAGED_SHARE * self._most_rows):
            self._refuse_degrees(np.concatenate(self._rows))
            refuse_if_too_damaged(self.path, self._damage, self._most_rows - len(self._damage))

    def finish(self) -> Log:
        rows, names = np.concatenate(self._rows), np.concatenate(self._names)
        self._refuse_degrees(rows)
        refuse_if_too_damaged(self.path, self._damage, len(rows))
        if not len(rows):
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
            cause = f"no rows steered by a person ({counts})" if counts else "empty: it has no rows"
            raise BcnetError(f"{self.path}: {cause}")
        rows["drive"] = _number_drives(rows["time"], rows["drive"])
        folder = self.path if self.path.is_dir() else self.path.parent
        return Log(
            path=self.path,
            kind=self.kind,
            steering_unit=self.steering_unit,
            image_folder=find_image_folder(folder, names[:, rig.CENTER]),
            rows=rows,
            names=names,
            damage=self._damage,
            left_out=dict(self.left_out),
        )

    def _skip_value(self, place: str, field: str, value: float) -> None:
        if not np.isfinite(value):
            self.skip(place, f"{field} is not a finite number")
            return
        self.skip(place, f"{field} {value:g} is out of range")
        if field == "steering" and self.steering_unit == rig.NORMALISED:
            self._past_full_lock += 1
            self._first_past_full_lock = self._first_past_full_lock or (
                f"{place}: steering is {value:g}"
            )

    def _refuse_degrees(self, rows: np.ndarray) -> None:
        # Straight rows say nothing about the unit, and a keyboard log holds little else.
        past, within = self._past_full_lock, np.count_nonzero(rows["steering"])
        if past > within or (past > 2 and past > within / 10):
            raise BcnetError(
                f"{self._first_past_full_lock}, and outside -1 to 1 in {past:,} rows, so it seems "
                "to be in degrees; divide it by the angle of full lock "
                f"({rig.SIMULATOR.full_lock_degrees:g} in the simulator)"
            )


def _number_drives(time: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    steps = np.diff(time)
    forward = steps[steps > 0]
    usual_step = float(np.median(forward)) if len(forward) else 0.0
    gap = np.clip(3 * usual_step, _GAP_SECONDS, _SLOW_RECORDER_GAP_SECONDS)
    breaks = (steps > gap) | (steps < 0) | np.diff(np.isnan(time)) | (np.diff(stretch) != 0)
    return np.concatenate([[0], np.cumsum(breaks)])
