"""ReLU's gradient and 2×2 max pooling, as single passes over memory for a CPU.

After ReLU no value is negative, and such floats compare as their bits do. So these kernels work
on the bits, which saves widening every 16-bit float and rounding it again.
"""

import math

import numpy as np
import tensorflow as tf

# Below this many values, compiling a kernel takes longer than it saves in a usual run.
_WORTH_COMPILING = 300_000
_BITS = {2: tf.int16, 4: tf.int32}
_NO_WINNER = 4

compiled = tf.function(jit_compile=True, autograph=False)


def relu_gradient(upstream: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    if output.dtype == tf.float32 or math.prod(output.shape) < _WORTH_COMPILING:
        return tf.raw_ops.ReluGrad(gradients=upstream, features=output)
    # Flat, or each pixel's last few channels are left to a slow loop.
    flat = (bits(tf.reshape(values, [-1])) for values in (upstream, output))
    return tf.reshape(tf.bitcast(_where_positive(*flat), upstream.dtype), output.shape)


def max_pool(windows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The largest of each window of a ReLU's output, and which of the four it was.

    Axes 1 and 3 of the five run down and across a window. As in Keras, the first of equals wins.
    """
    largest, winners = _largest(bits(windows))
    return tf.bitcast(largest, windows.dtype), winners


def max_pool_gradient(upstream: tf.Tensor, winners: tf.Tensor) -> tf.Tensor:
    """The gradient before the ReLU."""
    windows = _to_winners(bits(tf.reshape(upstream, winners.shape)), winners)
    return tf.bitcast(windows, upstream.dtype)


def largest_and_winners(values: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    """For a compiled kernel. XLA's own reduction over four values takes thirty times as long."""
    largest = tf.maximum(tf.maximum(*values[:2]), tf.maximum(*values[2:]))
    winners = np.int8(3)
    for place in (2, 1, 0):
        winners = tf.where(values[place] == largest, np.int8(place), winners)
    return largest, tf.where(largest > 0, winners, np.int8(_NO_WINNER))


def bfloat16_bits(values: tf.Tensor) -> tf.Tensor:
    """Finite float32 values, rounded in a third of a cast's operations. Ties go away from zero."""
    return tf.cast(tf.bitwise.right_shift(bits(values) + 0x8000, 16), tf.int16)


def bits(values: tf.Tensor) -> tf.Tensor:
    return tf.bitcast(values, _BITS[values.dtype.size])


@compiled
def _where_positive(values: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    return tf.where(output > 0, values, tf.zeros((), values.dtype))


@compiled
def _largest(windows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return largest_and_winners([windows[:, row, :, column] for row, column in np.ndindex(2, 2)])


@compiled
def _to_winners(values: tf.Tensor, winners: tf.Tensor) -> tf.Tensor:
    zero, places = tf.zeros((), values.dtype), np.arange(4, dtype=np.int8).reshape(2, 1, 2, 1)
    return tf.where(winners[:, None, :, None] == places, values[:, None, :, None], zero)
