"""The kernels that work on bits give exactly what TensorFlow's own operations do."""

import numpy as np
import pytest
import tensorflow as tf

from bcnet.training import activation

pytestmark = pytest.mark.parametrize("dtype", [tf.float32, tf.bfloat16, tf.float16])


def coarse(shape, dtype, seed):
    """Few distinct values, so that zeros and ties are common."""
    return tf.cast(np.random.default_rng(seed).integers(-3, 4, shape) / 2, dtype)


def same(ours, theirs):
    return np.array_equal(tf.cast(ours, tf.float32), theirs)


def test_relu_passes_the_gradient_where_its_output_is_positive(dtype):
    output, upstream = (
        tf.nn.relu(coarse((4, 50, 50, 36), dtype, 0)),
        coarse((4, 50, 50, 36), dtype, 1),
    )
    expected = np.where(tf.cast(output, tf.float32) > 0, tf.cast(upstream, tf.float32), 0)
    assert same(activation.relu_gradient(upstream, output), expected)


def test_pooling_gives_the_gradient_to_the_first_of_equals(dtype):
    values, upstream = coarse((2, 6, 8, 5), tf.float32, 0), coarse((2, 3, 4, 5), tf.float32, 1)
    with tf.GradientTape() as tape:
        tape.watch(values)
        pooled = tf.nn.max_pool2d(tf.nn.relu(values), 2, 2, "VALID")
    expected = tape.gradient(pooled, values, upstream)

    windows = tf.reshape(tf.cast(tf.nn.relu(values), dtype), (6, 2, 4, 2, 5))
    largest, winners = activation.max_pool(windows)
    parts = activation.max_pool_gradient(tf.cast(upstream, dtype), winners)
    assert same(tf.reshape(largest, pooled.shape), pooled)
    assert same(tf.reshape(parts, values.shape), expected)
