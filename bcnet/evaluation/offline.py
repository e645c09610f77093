"""A model's answers to the recorded frames, beside what the driver did."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bcnet.driving.pilot import BATCH_SIZE, Pilot
from bcnet.errors import BcnetError
from bcnet.evaluation.table import format_table
from bcnet.progress import progress_bar
from bcnet.records import Data
from bcnet.rig import CENTER, DEGREES, STEERING_SCALE

# As shares of the steering's scale.
_GENTLE, _HARD = 0.05, 0.3
_RANGE_NAMES = ("hard left", "left", "straight", "right", "hard right")
# A model has collapsed when its answers spread less than this share of the driver's.
_COLLAPSED_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class Errors:
    """Mean squared and mean absolute error, of the model and of always answering 0."""

    frames: int
    mse: float
    mae: float
    straight_mse: float
    straight_mae: float

    @staticmethod
    def between(predicted: np.ndarray, recorded: np.ndarray) -> "Errors":
        model, straight = np.abs(predicted - recorded), np.abs(recorded)
        means = (float(errors.mean()) for errors in (model**2, model, straight**2, straight))
        return Errors(len(recorded), *means)


@dataclass(frozen=True, eq=False)
class Offline(Errors):
    """Steering errors on every centre frame, in the data's own unit."""

    steering_unit: str
    by_range: dict[str, Errors]
    """By the recorded steering, from left to right. Ranges with no frame are left out."""
    throttle: Errors | None
    """Where the model gives throttle and the data has it."""
    predicted: np.ndarray
    """The model's steering for each row of the data."""
    recorded: np.ndarray

    @property
    def collapsed(self) -> bool:
        """Whether the model gives nearly one answer to frames that need different ones."""
        varied = np.ptp(self.recorded) > 0
        return bool(varied and self.predicted.std() < _COLLAPSED_SPREAD * self.recorded.std())

    def table(self) -> list[list[str]]:
        """The errors as text, under a row of headings."""
        rows = {"all": self, **self.by_range}
        if self.throttle:
            rows["throttle"] = self.throttle
        heading = "Steering, degrees" if self.steering_unit == DEGREES else "Steering"
        table = [[heading, "frames", "MSE", "always 0", "MAE", "always 0"]]
        for name, errors in rows.items():
            figures = errors.mse, errors.straight_mse, errors.mae, errors.straight_mae
            table.append([f"  {name}", f"{errors.frames:,}", *(f"{x:.4f}" for x in figures)])
        return table

    def describe(self) -> str:
        spread = f"{self.predicted.std():.4f}, and the driver's by {self.recorded.std():.4f}"
        verdict = (
            f"The model has collapsed to a constant, about {self.predicted.mean():.3f}: its"
            if self.collapsed
            else "The model's"
        )
        return f"{format_table(self.table())}\n{verdict} steering varies by {spread}."

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Errors)} | {
            "steering_unit": self.steering_unit,
            "collapsed": self.collapsed,
            "predicted_std": float(self.predicted.std()),
            "recorded_std": float(self.recorded.std()),
            "by_range": {name: dataclasses.asdict(each) for name, each in self.by_range.items()},
            "throttle": dataclasses.asdict(self.throttle) if self.throttle else None,
        }


def measure_offline(pilot: Pilot, data: Data, progress: bool = False) -> Offline:
    outputs = np.empty((len(data), pilot.signature.outputs))
    with progress_bar("Predicting", len(data), "frames", show=progress) as bar:
        for start in range(0, len(data), BATCH_SIZE):
            rows = range(start, min(start + BATCH_SIZE, len(data)))
            frames = np.stack([data.pixels(row) for row in rows])
            outputs[rows] = predict_finite(pilot, frames, data, rows)
            bar.update(len(rows))
    predicted, recorded = outputs[:, 0], data.frames["steering"].copy()

    strength = np.digitize(np.abs(recorded) / STEERING_SCALE[data.steering_unit], (_GENTLE, _HARD))
    ranges = _RANGE_NAMES.index("straight") + np.sign(recorded).astype(int) * strength
    by_range = {
        _RANGE_NAMES[index]: Errors.between(predicted[ranges == index], recorded[ranges == index])
        for index in np.unique(ranges)
    }
    throttle = None
    logged = np.isfinite(data.frames["throttle"])
    if pilot.signature.outputs > 1 and logged.any():
        throttle = Errors.between(outputs[logged, 1], data.frames["throttle"][logged])
    return Offline(
        **dataclasses.asdict(Errors.between(predicted, recorded)),
        steering_unit=data.steering_unit,
        by_range=by_range,
        throttle=throttle,
        predicted=predicted,
        recorded=recorded,
    )


def predict_finite(pilot: Pilot, frames: np.ndarray, data: Data, rows: Sequence[int]) -> np.ndarray:
    """Predict, and refuse a model whose answer to one of these rows could not be scored."""
    outputs = pilot.predict(frames)
    finite = np.isfinite(outputs).all(axis=1)
    if not finite.all():
        frame = data.names()[rows[finite.argmin()], CENTER]
        raise BcnetError(f"{pilot.name}: its answer to {frame} is not a finite number")
    return outputs
