"""What training makes of one frame, worked out without TensorFlow."""

from typing import NamedTuple

import numpy as np

from bcnet.options import DataOptions
from bcnet.pipeline.examples import CORRECTION_SIGNS, STEERING_PER_WIDTH, Examples
from bcnet.rig import STEERING_SCALE
from bcnet.view import View


class Step(NamedTuple):
    name: str
    pixels: np.ndarray
    steering: float


def corrected_steering(examples: Examples, options: DataOptions) -> np.ndarray:
    signs = np.take(CORRECTION_SIGNS, examples.cameras)
    return examples.targets[:, 0] + (options.correction or 0) * signs


def steps(
    frame: np.ndarray, steering: float, unit: str, view: View, options: DataOptions
) -> list[Step]:
    """Each builds on the one before. The last is the device stage's highest throw of the dice."""
    pixels = frame[view.top : view.bottom : view.stride, :: view.stride]
    shown = [Step("Cropped", pixels, steering)]
    if options.mirror:
        pixels, steering = pixels[:, ::-1], -steering
        shown.append(Step("Mirrored", pixels, steering))
    shift, width = (options.shift or 0) // view.stride, view.shape[1]
    if shift or options.lighting:
        moved = pixels[:, (np.arange(width) - shift).clip(0)]
        pixels = np.minimum(moved * (1 + options.lighting), 255).astype(np.uint8)
        steering += STEERING_PER_WIDTH * STEERING_SCALE[unit] * shift / width
        shown.append(Step("Augmented", pixels, steering))
    return shown
