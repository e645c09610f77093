"""The frames that an export is calibrated and checked on."""

import numpy as np
from PIL import Image

from bcnet.records.data import Data

_RECORDED, _GENERATED = 400, 16


def recorded_frames(data: Data) -> tuple[np.ndarray, np.ndarray]:
    """Frames to calibrate on, and others to check on, both spread over all of `data`."""
    rows = np.linspace(0, len(data) - 1, min(len(data), _RECORDED)).round().astype(int)
    frames = np.stack([data.pixels(row) for row in rows])
    return frames[::2], frames[1::2] if len(frames) > 1 else frames


def generated_frames(frame_size: tuple[int, int]) -> np.ndarray:
    """Coloured blotches, from one flat colour down to noise."""
    random = np.random.default_rng(0)
    height, width = frame_size
    grids = np.geomspace(1, width, _GENERATED).astype(int)
    blotches = (random.integers(0, 256, (side, side, 3), dtype=np.uint8) for side in grids)
    return np.stack(
        [np.asarray(Image.fromarray(each).resize((width, height))) for each in blotches]
    )
