"""Both forms of the weights' gradients, against sums in NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from bcnet.training import kernel_gradient


def by_numpy(images, upstream, window, strides):
    patches = np.lib.stride_tricks.sliding_window_view(images, window, axis=(1, 2))
    patches = patches[:, :: strides[0], :: strides[1]]
    return np.einsum("nyxirc,nyxo->rcio", patches, upstream), upstream.sum(axis=(0, 1, 2))


@pytest.mark.parametrize("form", [kernel_gradient.direct, kernel_gradient.as_convolution])
@pytest.mark.parametrize(
    ("shape", "window", "strides", "outputs"),
    [
        ((8, 11, 14, 24), (5, 5), (2, 2), 36),  # spare channels, and a column that is never read
        ((4, 12, 9, 16), (5, 3), (2, 2), 48),  # none, and a row that is never read
        ((12, 10, 11, 5), (4, 2), (2, 3), 24),  # copies that just fill a vector
        ((4, 13, 7, 3), (7, 3), (3, 1), 17),
        ((4, 7, 7, 3), (2, 2), (3, 3), 20),  # windows with gaps between them
        ((4, 9, 9, 3), (5, 5), (2, 2), 26),  # too many spare channels
        ((4, 9, 9, 3), (5, 5), (2, 2), 4),  # no full vector
    ],
)
def test_the_sums_are_exact(form, shape, window, strides, outputs):
    random = np.random.default_rng(0)
    size = (np.array(shape[1:3]) - window) // strides + 1
    # Sums of these stay within the integers that bfloat16 holds exactly.
    images, upstream = (random.integers(-1, 2, s) for s in (shape, (shape[0], *size, outputs)))
    halved = (tf.cast(values, tf.bfloat16) for values in (images, upstream))
    ours = tf.function(form, autograph=False)(*halved, window, strides)
    for actual, expected in zip(ours, by_numpy(images, upstream, window, strides), strict=True):
        np.testing.assert_array_equal(tf.cast(actual, tf.float32), expected, strict=False)
