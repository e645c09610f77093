"""Paints a circuit's ground as one long strip: rows run along the road, columns across it."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from bcnet.practice.track import Track, load_track

STRIP_WIDTH = 25.6  # metres; the ground beyond takes the colour of the strip's edge
STRIP_SIZE = (512, 6144)  # texels across and along

Colour = tuple[int, int, int]


class _Strip:
    """A canvas measured in metres along the lap and to the right of the centre line."""

    def __init__(self, track: Track, colour: Colour) -> None:
        self.track = track
        self.edge = track.width / 2
        self.image = Image.new("RGB", STRIP_SIZE, colour)
        self._random = np.random.default_rng(0)

    def band(
        self, colour: Colour, near: float, far: float, start: float = 0, end: float | None = None
    ) -> None:
        """Fill between two offsets, for the whole lap unless told where."""
        end = self.track.length if end is None else end
        self.image.paste(colour, self._box(near, far, start, end))

    def bands(
        self, colour: Colour, near: float, far: float, start: float = 0, end: float | None = None
    ) -> None:
        """The same band on both sides of the road."""
        for side in (-1, 1):
            self.band(colour, side * near, side * far, start, end)

    def patches(self, colour: Colour, metres: float, share: float) -> None:
        """Cover about `share` of the ground in soft blotches about `metres` across."""
        mask = self._noise(metres).point(lambda level: 5 * (level - 255 * (1 - share)) + 128)
        self.image.paste(colour, mask=mask)

    def shadows(self, count: int) -> None:
        """Clumps of shade from trees that stand beside the road."""
        light = Image.new("L", STRIP_SIZE, 255)
        draw = ImageDraw.Draw(light)
        for distance in self._random.uniform(8, self.track.length - 8, count):
            trunk = self._random.choice((-1, 1)) * self._random.uniform(1.5, self.edge + 3)
            for _ in range(14):
                offset, along = self._random.normal((trunk, distance), 1.3)
                radius = self._random.uniform(0.4, 1.1)
                box = self._box(offset - radius, offset + radius, along - radius, along + radius)
                draw.ellipse(box, fill=170)
        self._darken(light)

    def weather(self) -> None:
        """Grain, stains and long stretches of duller light, in place of flat paint."""
        light = Image.new("L", STRIP_SIZE, 255)
        for metres, depth in ((0.08, 0.16), (0.9, 0.1), (35.0, 0.28)):
            levels = [round(255 - depth * level) for level in range(256)]
            light = ImageChops.multiply(light, self._noise(metres).point(levels))
        self._darken(light)

    def _darken(self, light: Image.Image) -> None:
        self.image = ImageChops.multiply(self.image, light.convert("RGB"))

    def _noise(self, metres: float) -> Image.Image:
        shape = (min(round(self.track.length / metres), STRIP_SIZE[1]), round(STRIP_WIDTH / metres))
        levels = self._random.integers(0, 256, shape, dtype=np.uint8)
        levels[-1] = levels[0]  # no seam at the start line
        return Image.fromarray(levels).resize(STRIP_SIZE, Image.Resampling.BILINEAR)

    def _box(self, near: float, far: float, start: float, end: float) -> tuple[int, int, int, int]:
        left, right = sorted(round((x / STRIP_WIDTH + 0.5) * STRIP_SIZE[0]) for x in (near, far))
        top, bottom = (round(along / self.track.length * STRIP_SIZE[1]) for along in (start, end))
        return left, top, right, bottom


def _lake(track: Track) -> _Strip:
    strip = _Strip(track, (118, 158, 76))
    edge, beyond = strip.edge, STRIP_WIDTH / 2
    water, sand, asphalt, dirt = (84, 148, 196), (214, 196, 150), (138, 136, 134), (182, 146, 100)
    strip.patches((160, 170, 92), metres=3.0, share=0.4)
    strip.band(sand, -edge, -beyond, 30, 230)
    strip.band(water, -edge - 4.5, -beyond, 36, 224)
    strip.bands(sand, edge, edge + 1.1)
    strip.bands(asphalt, 0, edge)
    strip.bands((252, 214, 64), edge - 0.45, edge - 0.2)

    for metre in range(int(track.length)):
        if abs(track.curvature(metre)) > 1 / 55:
            colour = (226, 52, 44) if metre % 2 else (255, 255, 255)
            strip.bands(colour, edge - 0.1, edge + 0.8, metre, metre + 1)

    # Where dirt covers the line, only a change of colour shows where the road ends.
    for side, start, end in ((1, 255, 305), (-1, 470, 510), (1, 560, 600)):
        strip.band(dirt, side * (edge - 0.5), side * (edge + 6), start, end)

    start, end = 20, 65
    strip.bands(water, edge, beyond, start, end)
    strip.bands((150, 132, 116), 0, edge, start, end)
    strip.bands((206, 200, 188), edge - 0.1, edge + 0.7, start, end)
    strip.bands((58, 70, 82), edge + 0.7, edge + 1.2, start, end)
    for joint in np.arange(start, end, 0.75):
        strip.bands((112, 98, 88), 0, edge - 0.1, joint, joint + 0.13)

    strip.shadows(16)
    return strip


def _mountain(track: Track) -> _Strip:
    strip = _Strip(track, (160, 138, 116))
    edge, white = strip.edge, (250, 250, 246)
    strip.patches((78, 112, 70), metres=4.0, share=0.5)
    strip.patches((186, 180, 176), metres=1.2, share=0.2)
    strip.bands((170, 160, 148), edge, edge + 0.7)
    strip.bands((88, 90, 100), 0, edge)
    strip.bands(white, edge - 0.35, edge - 0.15)
    for dash in np.linspace(0, track.length, round(track.length / 7), endpoint=False):
        strip.bands(white, 0, 0.075, dash, dash + 3)
    strip.shadows(36)
    return strip


def paint_ground(name: str) -> Image.Image:
    strip = {"lake": _lake, "mountain": _mountain}[name](load_track(name))
    strip.weather()
    return strip.image
