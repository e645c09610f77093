"""The frames that an export is calibrated and checked on."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from bcnet.records.data import Data

# int8 clips whatever calibration did not see, so it must see the rare sharp turns too.
_CALIBRATED = 2000
_COMPARED, _GENERATED = 200, 16


def recorded_frames(data: Data) -> tuple[Iterable[np.ndarray], np.ndarray]:
    """Frames to calibrate on, read as they are needed, and up to a fifth held out to check on."""
    rows = np.arange(len(data))
    compared = _spread(rows[::5], _COMPARED)
    calibrated = _spread(np.setdiff1d(rows, compared), _CALIBRATED) if len(rows) > 1 else rows
    return map(data.pixels, calibrated.tolist()), np.stack([data.pixels(row) for row in compared])


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


def generated_frames(frame_size: tuple[int, int]) -> np.ndarray:
    """Coloured blotches, from one flat colour down to noise."""
    random = np.random.default_rng(0)
    height, width = frame_size
    grids = np.geomspace(1, width, _GENERATED).astype(int)
    blotches = (random.integers(0, 256, (side, side, 3), dtype=np.uint8) for side in grids)
    return np.stack(
        [np.asarray(Image.fromarray(each).resize((width, height))) for each in blotches]
    )
