"""Comparing an export, run in its own runtime, with the Keras model."""

import numpy as np
import tensorflow as tf

from bcnet import rig
from bcnet.driving.pilot import Pilot
from bcnet.errors import BcnetError
from bcnet.models.signature import Signature

FLOAT32_TOLERANCE = 1e-4


def require_donkey_model(signature: Signature, place: str) -> None:
    if signature.outputs != 2:
        raise BcnetError(
            f"{place}: Donkey Car needs a throttle output too; train with bcnet-train --throttle"
        )
    if signature.steering_unit != rig.NORMALISED:
        raise BcnetError(f"{place}: steers in degrees, but Donkey Car steers from -1 to 1")


def compare(original: Pilot, exported: Pilot, frames: np.ndarray, *, exact: bool) -> np.ndarray:
    """The absolute difference for each frame and output. An `exact` export is held to float32's."""
    # A GPU rounds float32 products to fewer digits than the tolerance allows.
    with tf.device("CPU"):
        expected, given = original.predict(frames), exported.predict(frames)
    if not np.isfinite(expected).all():
        raise BcnetError(f"{original.name}: its steering is not a number; train it again")
    differences = np.abs(given - expected)
    tolerance = FLOAT32_TOLERANCE * rig.STEERING_SCALE[original.signature.steering_unit]
    if not np.isfinite(given).all() or (exact and differences.max() > tolerance):
        raise BcnetError(
            f"{exported.name}: not written, as it would differ from {original.name} "
            f"by up to {differences.max():.2g}"
        )
    return differences
