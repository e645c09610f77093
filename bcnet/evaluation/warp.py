"""What a camera would see from another place on flat ground."""

import math

import numpy as np

from bcnet.rig import Rig

_SUBPIXELS = 16  # squared, the four weights of a bilinear sample sum to 256


class Warp:
    """Re-projects the rows above the bonnet. What is above the horizon is infinitely far away."""

    def __init__(self, rig: Rig) -> None:
        height, self._width = rig.frame_size
        self._rig = rig
        self._middle = (self._width - 1) / 2, height / 2
        self._cos, self._sin = math.cos(rig.pitch), math.sin(rig.pitch)
        # Each pixel's line of sight, in level axes.
        columns = np.arange(self._width, dtype=np.float32)
        rows = np.arange(rig.bonnet_row, dtype=np.float32)[:, None]
        below_axis = (rows - self._middle[1]) / rig.focal_length
        self._right = (columns - self._middle[0]) / rig.focal_length
        self._ahead = self._cos - below_axis * self._sin
        self._down = self._sin + below_axis * self._cos
        self._nearness = self._down.clip(0) / rig.camera_height

    def __call__(self, frame: np.ndarray, right: float, heading: float) -> np.ndarray:
        """The view from `right` metres aside, turned `heading` radians to the right.

        Where `frame` shows nothing of it, or only the bonnet, its nearest pixel of the world
        stands in: a black border would tell a network where it is.
        """
        cos, sin = math.cos(heading), math.sin(heading)
        across = self._right * cos + (self._ahead * sin + self._nearness * right)
        ahead = self._ahead * cos - self._right * sin
        depth = (ahead * self._cos + self._down * self._sin).clip(1e-3)
        scale = self._rig.focal_length / depth
        columns = across * scale + self._middle[0]
        rows = (self._down * self._cos - ahead * self._sin) * scale + self._middle[1]
        return _sample(frame[: self._rig.bonnet_row], rows, columns)


def _sample(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Bilinear samples of RGB pixels, clamped to the image's edges."""
    height, width, _ = image.shape
    # Three colours in one 64-bit word, so that one look-up and one product serve them all.
    lanes = np.zeros((height + 2, width, 4), "<u2")
    for colour in range(3):
        lanes[:height, :, colour] = image[..., colour]
    words = lanes.view("<i8").ravel()

    def split(places: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        fixed = (places.clip(0, size - 1) * _SUBPIXELS + 0.5).astype(np.int64)
        return fixed // _SUBPIXELS, fixed & (_SUBPIXELS - 1)

    (row, lower), (column, later) = split(rows, height), split(columns, width)
    index, earlier = row * width + column, _SUBPIXELS - later
    top, bottom = (
        words[start:].take(index) * earlier + words[start + 1 :].take(index) * later
        for start in (0, width)
    )
    rounded = top * (_SUBPIXELS - lower) + bottom * lower + 0x0080_0080_0080
    high_bytes = rounded.view(np.uint8).reshape(*rows.shape, 8)
    return np.stack([high_bytes[..., place] for place in (1, 3, 5)], axis=-1)
