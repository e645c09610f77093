"""Choosing the images to train and validate on, from the indexes alone."""

import dataclasses
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bcnet.errors import BcnetError
from bcnet.logs.table import SIMULATOR_LOG
from bcnet.options import DataOptions
from bcnet.pipeline import labels
from bcnet.pipeline.split import hold_out
from bcnet.records import Data
from bcnet.records.data import refuse_mixture
from bcnet.rig import CAMERAS, CENTER, SIMULATOR

Options = TypeVar("Options", bound=DataOptions)

# A side camera's label steers back to the path this far ahead.
_AIM_METRES = 12.0
# Times the correction, by camera: the left one sees the car too far left, so it steers right.
CORRECTION_SIGNS = (0.0, 1.0, -1.0)
# A shift stands for the car pointing off its path. This steers back, per share of the width.
STEERING_PER_WIDTH = 0.005 * SIMULATOR.frame_size[1]


@dataclass(frozen=True)
class Examples:
    """Images with their labels, before correction and mirroring."""

    data: Data
    rows: np.ndarray
    cameras: np.ndarray
    targets: np.ndarray
    """Steering in the recording's unit, then throttle if it is learned: (images, outputs)."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: np.ndarray | slice) -> "Examples":
        return Examples(self.data, self.rows[which], self.cameras[which], self.targets[which])

    def share(self, worker: int, workers: int) -> "Examples":
        """One of equal shares. They are in shard order, so each needs only its own shards."""
        return self.take(slice(len(self) * worker // workers, len(self) * (worker + 1) // workers))


@dataclass(frozen=True)
class Selection:
    training: Examples
    validation: Examples
    dropped: dict[str, np.ndarray]
    """The rows that are in neither, by reason."""

    def notes(self) -> list[str]:
        """What was skipped or dropped, one line each."""
        lines = self.training.data.notes()
        if self.validation.data is not self.training.data:
            lines += self.validation.data.notes()
        counts = [f"{len(rows):,} {why}" for why, rows in self.dropped.items()]
        return [*lines, f"Frames dropped from training: {', '.join(counts) or 'none'}."]


def with_data_defaults(options: Options, data: Data) -> Options:
    """Fill in the options whose default follows the data."""
    simulated = all(part.kind == SIMULATOR_LOG for part in data.parts)
    defaults = {
        "correction": round(
            SIMULATOR.steering_toward(SIMULATOR.side_camera_offset, _AIM_METRES), 3
        ),
        "smoothing": 0.3 if simulated else 0.1,
        "shift": 24 if data.rig else 0,
    }
    unset = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    return dataclasses.replace(options, **unset)  # type: ignore[arg-type]


def select_examples(data: Data, validation: Data | None, options: DataOptions) -> Selection:
    """Split, drop what would mislead or leak, and smooth the training labels."""
    options = with_data_defaults(options, data)
    frames = data.frames
    not_driving = labels.not_driving(frames, options.min_speed)
    held, beside = np.zeros((2, len(data)), bool)
    if validation is None:
        # One three-point turn would be most of the validation error.
        driving = ~np.logical_or.reduce([held, *not_driving.values()])
        held[driving], beside[driving] = hold_out(frames[driving], options.validation_share)
        validation, validation_rows = data, np.flatnonzero(held)
    else:
        refuse_mixture([data.parts[0], validation.parts[0]])
        validation_rows = np.arange(len(validation))
    validation_images = validation.frames["digest"][validation_rows, CENTER]
    reasons = {
        **not_driving,
        "also in the validation data": np.isin(frames["digest"][:, CENTER], validation_images),
        "beside a validation stretch": beside,
        "without a throttle": np.isnan(frames["throttle"]) & options.throttle,
    }
    usable, dropped = ~held, {}
    for why, mask in reasons.items():
        if (mask & usable).any():
            dropped[why] = np.flatnonzero(mask & usable)
            usable &= ~mask
    wanted = np.isin(CAMERAS, options.cameras)
    rows, cameras = np.nonzero((frames["digest"] != 0) & wanted & usable[:, None])
    if not len(rows):
        causes = [f"{len(lost):,} frames are {why}" for why, lost in dropped.items()]
        causes += [f"there is no {' or '.join(options.cameras)} camera"] * bool(usable.any())
        raise BcnetError(
            f"{data.parts[0].source}: nothing is left to train on: {'; '.join(causes)}"
        )
    steering = labels.smooth_steering(frames, options.smoothing or 0)
    if options.throttle:
        validation_rows = validation_rows[~np.isnan(validation.frames["throttle"][validation_rows])]
    return Selection(
        training=_examples(data, rows, cameras, steering, options),
        validation=_examples(
            validation,
            validation_rows,
            np.full(len(validation_rows), CENTER),
            validation.frames["steering"],
            options,
        ),
        dropped=dropped,
    )


def _examples(
    data: Data, rows: np.ndarray, cameras: np.ndarray, steering: np.ndarray, options: DataOptions
) -> Examples:
    frames = data.frames
    columns = [steering[rows]]
    if options.throttle:  # braking is negative throttle, as both simulator and car take it
        columns.append(frames["throttle"][rows] - np.nan_to_num(frames["brake"][rows]))
    targets = np.stack(columns, axis=1).astype(np.float32)
    examples = Examples(data, rows.astype(np.int32), cameras.astype(np.int32), targets)
    return examples.take(np.lexsort((frames["record"][rows], frames["shard"][rows])))
