"""Both forms of the input's gradient, against sums in NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from bcnet.training import input_gradient


def by_numpy(shape, kernel, upstream, strides):
    gradient, (rows, columns) = np.zeros(shape), upstream.shape[1:3]
    for row, column in np.ndindex(kernel.shape[:2]):
        reached = gradient[:, row :: strides[0], column :: strides[1]]
        reached[:, :rows, :columns] += upstream @ kernel[row, column].T
    return gradient


@pytest.mark.parametrize(
    ("size", "channels", "window", "strides", "splits"),
    [
        ((9, 11), 36, (5, 5), (2, 2), True),  # blocks overhang the last row and column
        ((10, 12), 20, (3, 3), (2, 2), True),
        ((7, 8), 36, (1, 7), (2, 2), True),
        ((9, 11), 36, (4, 4), (2, 2), False),
        ((9, 11), 36, (5, 5), (2, 1), False),
        ((9, 12), 24, (5, 5), (2, 2), False),  # pairs
        ((5, 12), 24, (3, 5), (1, 1), False),
        ((9, 11), 4, (5, 5), (2, 2), False),
    ],
)
def test_the_sums_are_exact(size, channels, window, strides, splits):
    random, shape = np.random.default_rng(0), (2, *size, channels)
    outputs = (np.array(size) - window) // strides + 1
    kernel, upstream = (
        random.integers(-1, 2, s) for s in ((*window, channels, 6), (2, *outputs, 6))
    )
    arguments = shape, tf.cast(kernel, tf.bfloat16), tf.cast(upstream, tf.bfloat16), strides
    for form in (input_gradient.direct, input_gradient.fastest):
        graph = tf.function(form, autograph=False)
        ours = tf.cast(graph(*arguments), tf.float32)
        np.testing.assert_array_equal(ours, by_numpy(shape, kernel, upstream, strides))
    kinds = [op.type for op in graph.get_concrete_function(*arguments).graph.get_operations()]
    assert kinds.count("Conv2DBackpropInput") == 1 + splits
