"""Draws what the car's cameras see of a flat world, by table look-ups alone.

Each pixel below the horizon has a fixed point on the ground, relative to the car. A grid gives the
nearest point of the centre line, and so the pixel's place on the painted strip.
"""

import functools
import io
import math

import numpy as np
from PIL import Image, ImageDraw

from bcnet.practice.car import Car
from bcnet.practice.ground import STRIP_WIDTH, Colour, paint_ground
from bcnet.practice.sky import PANORAMA_SIZE, SKIES, TEXELS_PER_RADIAN, paint_sky
from bcnet.practice.track import Track, load_track
from bcnet.rig import CENTER, SIMULATOR

JPEG_QUALITY = 75

_HEIGHT, _WIDTH = SIMULATOR.frame_size
_FIRST_GROUND_ROW = math.floor(SIMULATOR.horizon_row) + 1
_CELL = 0.5  # metres
_REACH_CELLS = 60
# A distant pixel covers many texels, and would shimmer if it showed only one of them. From each
# distance in metres on: how many texels are averaged across and along, and the share of haze.
_LEVELS = (
    (0, (1, 1), 0.0),
    (5, (1, 2), 0.0),
    (8, (1, 4), 0.01),
    (12, (2, 8), 0.03),
    (19, (4, 24), 0.06),
    (32, (8, 64), 0.11),
    (60, (16, 128), 0.18),
)


class Renderer:
    """The cameras of `rig.SIMULATOR` on one circuit."""

    def __init__(self, name: str) -> None:
        right, ahead, up = _rays()
        sky, ground = slice(_FIRST_GROUND_ROW), slice(_FIRST_GROUND_ROW, SIMULATOR.bonnet_row)
        self._panorama = _Panorama(name, right[sky], ahead[sky], up[sky])
        reach = SIMULATOR.camera_height / -up[ground]
        self._ground_points = ((ahead[ground] - 1j * right[ground]) * reach).astype(np.complex64)
        track = load_track(name)
        self._grid = _Grid(track)
        self._strip = _Strip(name, track.length, self._ground_points.real[:, :1])
        self._bonnets = [_bonnet(offset) for offset in SIMULATOR.camera_offsets]

    def image(self, car: Car, camera: int = CENTER) -> Image.Image:
        """One frame. `camera` is an index into `rig.CAMERAS`."""
        forward = complex(math.cos(car.heading), math.sin(car.heading))
        position = complex(car.x, car.y) - 1j * forward * SIMULATOR.camera_offsets[camera]
        ground = self._strip.look_up(*self._grid.look_up(self._ground_points * forward + position))
        pixels = np.concatenate(
            [self._panorama.look_up(car.heading), ground, self._bonnets[camera]]
        )
        return Image.frombytes("RGB", (_WIDTH, _HEIGHT), pixels.tobytes(), "raw", "RGBX")

    def jpeg(self, car: Car, camera: int = CENTER) -> bytes:
        """One frame, compressed as the simulator does it."""
        file = io.BytesIO()
        self.image(car, camera).save(file, "JPEG", quality=JPEG_QUALITY)
        return file.getvalue()


@functools.cache
def load_renderer(name: str) -> Renderer:
    return Renderer(name)


class _Grid:
    """Turns points of the world into distances along the lap and offsets from its centre line."""

    def __init__(self, track: Track) -> None:
        margin = (_REACH_CELLS + 2) * _CELL * (1 + 1j)
        self._corner = complex(track.points.real.min(), track.points.imag.min()) - margin
        cells = (track.points - self._corner) / _CELL
        shape = (int(cells.imag.max()) + _REACH_CELLS + 3, int(cells.real.max()) + _REACH_CELLS + 3)
        nearest = np.full(shape, len(cells), np.int16)
        least = np.full(shape, _REACH_CELLS**2, np.float32)
        centres = np.arange(max(shape), dtype=np.float32) + 0.5
        for index, cell in enumerate(cells.tolist()):
            rows, columns = (
                slice(int(middle) - _REACH_CELLS, int(middle) + _REACH_CELLS)
                for middle in (cell.imag, cell.real)
            )
            squares = (centres[rows, None] - cell.imag) ** 2 + (centres[columns] - cell.real) ** 2
            np.copyto(nearest[rows, columns], index, where=squares < least[rows, columns])
            np.minimum(least[rows, columns], squares, out=least[rows, columns])
        self._nearest = nearest
        # Near each point of the line, point × turn + shift is distance − offset × j.
        turns = track.tangents.conj()
        shifts = np.arange(len(cells)) * track.spacing - track.points * turns
        # One more entry sends every cell that is out of reach to the strip's edge.
        self._turns = np.append(turns, 0).astype(np.complex64)
        self._shifts = np.append(shifts, -1j * STRIP_WIDTH).astype(np.complex64)

    def look_up(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        height, width = self._nearest.shape
        rows = ((points.imag - self._corner.imag) / _CELL).clip(0, height - 1).astype(np.int32)
        columns = ((points.real - self._corner.real) / _CELL).clip(0, width - 1).astype(np.int32)
        nearest = self._nearest.take(rows * width + columns).astype(np.intp)
        places = points * self._turns.take(nearest) + self._shifts.take(nearest)
        return places.real, -places.imag


class _Strip:
    """The painted ground at every level of detail, of which each row of the frame uses one."""

    def __init__(self, name: str, length: float, metres_ahead: np.ndarray) -> None:
        painted = paint_ground(name)
        levels = [_hazy(painted.reduce(by), SKIES[name].haze, haze) for _, by, haze in _LEVELS]
        self._texels = np.concatenate([_packed(level).ravel() for level in levels])
        chosen = np.digitize(metres_ahead, [start for start, _, _ in _LEVELS]) - 1
        sizes = np.array([level.size for level in levels], np.int32)
        self._starts = np.append(0, sizes.prod(axis=1).cumsum())[chosen]
        self._widths = sizes[chosen, 0]
        self._columns, self._rows = (sizes[chosen, axis].astype(np.float32) for axis in (0, 1))
        self._length = length

    def look_up(self, distances: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        along = (distances / self._length).clip(0, 0.99999)
        across = (offsets / STRIP_WIDTH + 0.5).clip(0, 0.99999)
        rows = (along * self._rows).astype(np.int32)
        columns = (across * self._columns).astype(np.int32)
        return self._texels.take(rows * self._widths + columns + self._starts)


class _Panorama:
    """The sky is infinitely far away, so only the heading moves it."""

    def __init__(self, name: str, right: np.ndarray, ahead: np.ndarray, up: np.ndarray) -> None:
        width, height = PANORAMA_SIZE
        # Two turns side by side, so that no look-up has to wrap round.
        self._texels = np.tile(_packed(paint_sky(SKIES[name])), 2).ravel()
        columns = (np.arctan2(right, ahead) + np.pi) * TEXELS_PER_RADIAN
        rows = height - 1 - np.arctan2(up, np.hypot(right, ahead)) * TEXELS_PER_RADIAN
        self._indices = rows.astype(np.intp) * 2 * width + columns.astype(np.intp)

    def look_up(self, heading: float) -> np.ndarray:
        shift = round(-heading * TEXELS_PER_RADIAN) % PANORAMA_SIZE[0]
        return self._texels[shift:].take(self._indices)


def _rays() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's line of sight: its parts to the right, level ahead and upward."""
    rows, columns = np.indices(SIMULATOR.frame_size)
    right = (columns - (_WIDTH - 1) / 2) / SIMULATOR.focal_length
    down = (rows - _HEIGHT / 2) / SIMULATOR.focal_length
    cos, sin = math.cos(SIMULATOR.pitch), math.sin(SIMULATOR.pitch)
    return right, cos - down * sin, -sin - down * cos


def _bonnet(camera_offset: float) -> np.ndarray:
    """The bottom rows: the bonnet's curve over the shadow in front of it."""
    height = _HEIGHT - SIMULATOR.bonnet_row
    image = Image.new("RGB", (_WIDTH, height), (34, 36, 42))
    middle = _WIDTH / 2 - 110 * camera_offset
    for ring in range(10):
        half_width = 230 - 14 * ring
        box = (middle - half_width, 1 + 2 * ring, middle + half_width, 3 * height)
        ImageDraw.Draw(image).ellipse(box, fill=(62 + 5 * ring, 74 + 6 * ring, 96 + 7 * ring))
    return _packed(image)


def _hazy(image: Image.Image, haze: Colour, share: float) -> Image.Image:
    return image.point([round(v + share * (goal - v)) for goal in haze for v in range(256)])


def _packed(image: Image.Image) -> np.ndarray:
    """One 32-bit word a pixel, so that one look-up fetches all three colours."""
    words = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint32)
    return words.reshape(image.height, image.width)
