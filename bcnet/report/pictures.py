"""Frames as small JPEGs with captions."""

import io

import numpy as np
from PIL import Image

from bcnet.report.page import Picture
from bcnet.rig import DEGREES

_LONGEST_SIDE = 400


def picture(pixels: np.ndarray, title: str, caption: str = "") -> Picture:
    image, jpeg = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(jpeg, "JPEG", quality=85)
    return Picture(jpeg.getvalue(), title, caption)


def spell_steering(steering: float, unit: str) -> str:
    return f"{steering + 0:+.1f}°" if unit == DEGREES else f"{steering + 0:+.3f}"


def steering_axis(unit: str) -> str:
    return f"steering{', degrees' * (unit == DEGREES)} (+ is right)"
