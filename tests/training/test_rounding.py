import numpy as np
import tensorflow as tf

from bcnet.training.activation import bfloat16_bits


def rounded(values):
    return tf.cast(tf.bitcast(bfloat16_bits(tf.constant(values)), tf.bfloat16), tf.float32).numpy()


def test_rounding_on_the_bits_is_a_cast_apart_from_ties():
    values = np.random.default_rng(0).uniform(-300, 300, 100_000).astype(np.float32)
    values = np.append(values[values.view(np.uint32) & 0xFFFF != 0x8000], np.float32([0, -1, 255]))
    np.testing.assert_array_equal(
        rounded(values), tf.cast(tf.cast(values, tf.bfloat16), tf.float32)
    )
    assert rounded(np.float32([257, -257, 259])).tolist() == [258, -258, 260]
