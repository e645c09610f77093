"""What a network looks at: the pixels to which its steering is most sensitive."""

import numpy as np
from PIL import Image, ImageFilter

from bcnet import storage
from bcnet.driving.pilot import Pilot
from bcnet.driving.runtimes import export_format
from bcnet.errors import BcnetError

_OF_EXPORTS = "an export has no gradients to show what it looks at; give its .keras or .h5 file"

_BLUR_SHARE_OF_WIDTH = 0.008
_GLOW = np.array([255, 0, 200])  # no road is this colour
_DIMMING = 0.75


def require_saliency(path: storage.PathLike) -> None:
    """Refuse an export before any runtime is imported."""
    if export_format(path):
        raise BcnetError(f"{path}: {_OF_EXPORTS}")


class Saliency:
    """Gradient saliency, which needs to know nothing of a network's layers."""

    def __init__(self, pilot: Pilot) -> None:
        if (model := pilot.model) is None:
            raise BcnetError(f"{pilot.name}: {_OF_EXPORTS}")
        import tensorflow as tf

        @tf.function(autograph=False)
        def sensitivity(frame: tf.Tensor) -> tf.Tensor:
            pixels = tf.cast(frame[None], tf.float32)
            steering = model(pixels, training=False)[0, 0]
            (gradient,) = tf.gradients(steering, pixels, unconnected_gradients="zero")
            return tf.reduce_sum(tf.abs(gradient[0]), axis=-1)

        frame = tf.TensorSpec((*pilot.signature.frame_size, 3), tf.uint8)
        try:
            graph = sensitivity.get_concrete_function(frame)
        except LookupError:
            raise BcnetError(
                f"{pilot.name}: one of its layers has no gradients to show what it looks at"
            ) from None
        self._sensitivity = lambda frame: graph(tf.constant(frame)).numpy()

    def map(self, frame: np.ndarray) -> np.ndarray:
        """For each pixel of an RGB uint8 frame, from 0 to 1 at the frame's most telling place."""
        levels = Image.fromarray(np.uint8(255 * _share_of_peak(self._sensitivity(frame))))
        # Strides leave a grid in the gradient.
        blur = ImageFilter.GaussianBlur(_BLUR_SHARE_OF_WIDTH * levels.width)
        return _share_of_peak(np.asarray(levels.filter(blur), np.float32))

    def overlay(self, frame: np.ndarray) -> np.ndarray:
        """The frame, dimmed, with the map glowing on it."""
        opacity = self.map(frame)[..., None] ** 2
        return (frame * _DIMMING * (1 - opacity) + _GLOW * opacity).astype(np.uint8)


def _share_of_peak(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values, posinf=0)
    return values / (values.max() or 1)
