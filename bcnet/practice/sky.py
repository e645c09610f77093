"""Paints what lies above the horizon: one turn of sky, hills and trees."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from bcnet.practice.ground import Colour

TEXELS_PER_RADIAN = 2048 / math.tau
PANORAMA_SIZE = (2048, 144)  # high enough for the top of the frame


@dataclass(frozen=True)
class Sky:
    zenith: Colour
    haze: Colour
    """At the horizon. Distant ground fades toward it too."""
    ridges: tuple[tuple[Colour, int], ...]
    """Each range of hills, furthest first, with its greatest height in texels."""
    roughness: float
    """From rolling hills at 0.4 to crags at 0.6."""
    trees: Colour


SKIES = {
    "lake": Sky(
        zenith=(84, 140, 214),
        haze=(200, 218, 232),
        ridges=(((140, 164, 184), 42), ((104, 138, 108), 22)),
        roughness=0.42,
        trees=(56, 92, 56),
    ),
    "mountain": Sky(
        zenith=(98, 112, 172),
        haze=(238, 204, 176),
        ridges=(((156, 146, 168), 112), ((114, 108, 128), 72), ((84, 90, 88), 36)),
        roughness=0.56,
        trees=(38, 62, 50),
    ),
}


def paint_sky(sky: Sky) -> Image.Image:
    """The horizon is the bottom edge. The right edge joins the left."""
    random = np.random.default_rng(0)
    width, height = PANORAMA_SIZE
    nearness_to_horizon = np.linspace(0, 1, height)[:, None, None] ** 1.5
    column = np.add(sky.zenith, nearness_to_horizon * np.subtract(sky.haze, sky.zenith))
    image = Image.fromarray(column.astype(np.uint8)).resize(PANORAMA_SIZE)

    cover = random.integers(0, 256, (10, 36), dtype=np.uint8)
    cover = np.pad(cover, ((0, 0), (1, 1)))  # clear where the edges join
    clouds = Image.fromarray(cover).resize(PANORAMA_SIZE, Image.Resampling.BICUBIC)
    image.paste((250, 248, 246), mask=clouds.point(lambda level: 1.8 * (level - 160)))

    draw = ImageDraw.Draw(image)
    for colour, peak in sky.ridges:
        tops = height - peak * _skyline(random, sky.roughness)
        draw.polygon([(0, height), *enumerate(tops.tolist()), (width, height)], fill=colour)
    for x in np.flatnonzero(random.random(width) < 0.5 * _skyline(random, 0.7) ** 2).tolist():
        tall = random.uniform(5, 17)
        shade = tuple(round(level) for level in np.multiply(sky.trees, random.uniform(0.8, 1.3)))
        draw.polygon([(x - tall / 3, height), (x, height - tall), (x + tall / 3, height)], shade)
    return image


def _skyline(random: np.random.Generator, roughness: float) -> np.ndarray:
    """Fractal heights from 0.15 to 1, one for each column."""
    turn = np.linspace(0, 1, PANORAMA_SIZE[0], endpoint=False)
    heights = np.zeros_like(turn)
    for octave in range(6):
        knots = np.linspace(0, 1, 14 * 2**octave, endpoint=False)
        heights += roughness**octave * np.interp(turn, knots, random.random(len(knots)), period=1)
    return np.interp(heights, (heights.min(), heights.max()), (0.15, 1))
