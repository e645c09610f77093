"""The gradients of a valid convolution's kernel and bias, in two forms.

oneDNN's own form transposes 16-bit input again for every 16 output channels. But the gradient is
also a forward convolution: the images of a batch are its channels, and the upstream gradient is
its kernel, dilated by the strides. That form transposes once and runs near the processor's peak.
"""

import math

import tensorflow as tf

from bcnet.training.activation import bits, compiled
from bcnet.training.blocks import VECTOR_CHANNELS, Pair

# The upstream gradient is read dozens of times, so it has to stay in a core's own cache.
_CACHED_BYTES = 1_000_000
_LEAST_IMAGES = 8
_IMAGES_PER_WORD = 4

Gradients = tuple[tf.Tensor, tf.Tensor]


def direct(images: tf.Tensor, upstream: tf.Tensor, window: Pair, strides: Pair) -> Gradients:
    """oneDNN's own form."""
    of_kernel = tf.raw_ops.Conv2DBackpropFilter(
        input=images,
        filter_sizes=(*window, images.shape[3], upstream.shape[3]),
        out_backprop=upstream,
        strides=[1, *strides, 1],
        padding="VALID",
    )
    if upstream.dtype != tf.bfloat16:
        return of_kernel, _sum_over_pixels(upstream)
    # TensorFlow merges this into the operation above, which in bfloat16 adds next to nothing.
    return of_kernel, tf.raw_ops.BiasAddGrad(out_backprop=upstream)


def fastest(images: tf.Tensor, upstream: tf.Tensor, window: Pair, strides: Pair) -> Gradients:
    """For one core with bfloat16 vectors and no matrix units."""
    count, _, _, inputs = images.shape
    suits = (
        inputs >= VECTOR_CHANNELS
        and count >= _LEAST_IMAGES
        and count % _IMAGES_PER_WORD == 0
        and math.prod(upstream.shape) * upstream.dtype.size <= _CACHED_BYTES
    )
    return (as_convolution if suits else direct)(images, upstream, window, strides)


def as_convolution(
    images: tf.Tensor, upstream: tf.Tensor, window: Pair, strides: Pair
) -> Gradients:
    """For 16-bit floats, and a multiple of four images."""
    count, rows, _, inputs = images.shape
    height, width = (
        (n - 1) * s + k for n, s, k in zip(upstream.shape[1:3], strides, window, strict=True)
    )
    # A few channels past the last full vector would cost a whole one. Copies of them, each a
    # row lower, fill it, and every copy does the work of other rows of the kernel.
    outputs, copies = upstream.shape[3], math.ceil(window[0] / strides[0])
    spare = outputs % VECTOR_CHANNELS
    whole = outputs - spare if spare * copies <= VECTOR_CHANNELS < outputs else outputs
    whole_rows = bits(tf.reshape(images, (count, rows, -1)))
    operands = _operands(whole_rows, bits(upstream), (height, width * inputs), whole, copies)
    values, weights, *stacked = (tf.bitcast(each, images.dtype) for each in operands)
    dilations = (strides[0], strides[1] * inputs)
    sums = tf.nn.conv2d(values, weights, 1, "VALID", dilations=dilations)
    if stacked:
        below = [[0, 0], [0, copies * strides[0] - window[0]], [0, 0], [0, 0]]
        rest = tf.nn.conv2d(values, stacked[0], 1, below, dilations=dilations)
        rest = tf.concat(tf.split(rest, copies, axis=3), axis=1)[:, : window[0]]
        sums = tf.concat([sums, rest], axis=3)
    return tf.reshape(sums, (*window, inputs, outputs)), _sum_over_pixels(upstream)


@compiled
def _operands(
    rows: tf.Tensor, upstream: tf.Tensor, reach: Pair, whole: int, copies: int
) -> list[tf.Tensor]:
    """The input, the kernel of `whole` vectors, and that of the spare channels if any are left."""
    operands = [_images_last(rows[:, : reach[0], : reach[1]])[None]]
    operands.append(tf.transpose(upstream[..., :whole], (1, 2, 0, 3)))
    if whole < upstream.shape[3]:
        spare = tf.transpose(upstream[..., whole:], (1, 2, 0, 3))
        lowered = [
            tf.pad(spare, [(n, copies - 1 - n), (0, 0), (0, 0), (0, 0)]) for n in range(copies)
        ]
        operands.append(tf.concat(lowered, axis=3))
    return operands


def _images_last(rows: tf.Tensor) -> tf.Tensor:
    """Transposing whole words of four images is twice as fast as transposing single values."""
    groups = tf.reshape(rows, (-1, _IMAGES_PER_WORD, *rows.shape[1:]))
    groups = tf.cast(tf.bitcast(groups, tf.uint16), tf.uint64)
    words = sum(tf.bitwise.left_shift(groups[:, n], 16 * n) for n in range(_IMAGES_PER_WORD))
    return tf.reshape(tf.bitcast(tf.transpose(words, (1, 2, 0)), rows.dtype), (*rows.shape[1:], -1))


def _sum_over_pixels(values: tf.Tensor) -> tf.Tensor:
    """As a matrix product, this is several times as fast as `BiasAddGrad` on its own."""
    count, height, _, channels = values.shape
    ones = tf.ones((1, count * height), values.dtype)
    columns = tf.matmul(ones, tf.reshape(values, (count * height, -1)))
    total = tf.reduce_sum(tf.cast(tf.reshape(columns, (-1, channels)), tf.float32), axis=0)
    return tf.cast(total, values.dtype)
