"""Convolutions arranged for a CPU's vector and matrix units. The mathematics is unchanged.

Three input channels, or 24 outputs, leave those units partly idle. Treating a block of
neighbouring pixels as one pixel with more channels fills them. The blocked kernel is derived
from the ordinary one on each step, so the weights stay those of the plain network.
"""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bcnet.training import activation

Pair = tuple[int, int]
UNBLOCKED, PAIRS = (1, 1), (1, 2)


def to_blocks(images: tf.Tensor, block: Pair) -> tf.Tensor:
    """Fold each block of pixels into the channels. A block one row high costs no copy."""
    count, height, width, channels = images.shape
    rows, columns = block
    if rows > 1:
        images = tf.reshape(images, (count, height // rows, rows, width // columns, -1))
        images = tf.transpose(images, (0, 1, 3, 2, 4))
    return tf.reshape(images, (count, height // rows, width // columns, rows * columns * channels))


def from_blocks(blocks: tf.Tensor, block: Pair) -> tf.Tensor:
    count, height, width, _ = blocks.shape
    rows, columns = block
    if rows > 1:
        blocks = tf.reshape(blocks, (count, height, width, rows, -1))
        blocks = tf.transpose(blocks, (0, 1, 3, 2, 4))
    return tf.reshape(blocks, (count, height * rows, width * columns, -1))


def input_block(strides: Pair, output_block: Pair) -> Pair:
    """The block of input that lies under a block of output."""
    rows, columns = (n * s if n > 1 else 1 for n, s in zip(output_block, strides, strict=True))
    return rows, columns


def blocked_strides(strides: Pair, source: Pair, target: Pair) -> Pair:
    return strides[0] * target[0] // source[0], strides[1] * target[1] // source[1]


def can_block(size: Pair, kernel: Pair, strides: Pair, source: Pair, target: Pair) -> bool:
    """Whether blocks tile the input and the output of a valid convolution exactly."""
    for n, k, s, inner, outer in zip(size, kernel, strides, source, target, strict=True):
        if n % inner or s * outer % inner:
            return False
        reach = math.ceil((k + s * (outer - 1)) / inner)
        if ((n // inner - reach) // (s * outer // inner) + 1) * outer != (n - k) // s + 1:
            return False
    return True


def block_kernel(kernel: tf.Tensor, strides: Pair, source: Pair, target: Pair) -> tf.Tensor:
    """The kernel that maps `source` blocks of input to `target` blocks of output."""
    if source == target == UNBLOCKED:
        return kernel
    height, width, inputs, outputs = kernel.shape
    down, across = (
        math.ceil((k + s * (outer - 1)) / inner)
        for k, s, inner, outer in zip((height, width), strides, source, target, strict=True)
    )
    # Number the weights from 1, lay the numbers out, and gather. 0 stands for no weight.
    numbers = np.arange(1, math.prod(kernel.shape) + 1, dtype=np.int32).reshape(kernel.shape)
    layout = np.zeros((down * source[0], across * source[1], inputs, *target, outputs), np.int32)
    for row, column in np.ndindex(target):
        top, left = row * strides[0], column * strides[1]
        layout[top : top + height, left : left + width, :, row, column] = numbers
    layout = layout.reshape(down, source[0], across, source[1], inputs, -1).swapaxes(1, 2)
    weights = tf.pad(tf.reshape(kernel, [-1]), [(1, 0)])
    return tf.gather(weights, layout.reshape(down, across, -1, math.prod(target) * outputs))


def convolve(
    images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, strides: Pair, relu: bool, target: Pair
) -> tf.Tensor:
    """A valid convolution with bias and ReLU, whose gradient avoids oneDNN's slow cases."""

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        output = _biased(images, kernel, tf.tile(bias, [math.prod(target)]), strides)
        output = tf.nn.relu(output) if relu else output

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            if relu:
                upstream = activation.relu_gradient(upstream, output)
            of_bias = _sum_over_pixels(upstream, bias.shape[0])
            return *_gradients(images, kernel, upstream, strides), of_bias

        return output, gradient

    return layer(images, kernel, bias)


def convolve_and_pool(
    images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, strides: Pair, paired: bool
) -> tf.Tensor:
    """Likewise with ReLU and 2×2 max pooling. A `paired` kernel has target blocks of `PAIRS`."""
    channels = bias.shape[0]
    if paired:
        # With each value beside its rival, pooling runs along whole rows rather than a pixel's
        # few channels.
        rivals = tf.transpose(tf.reshape(kernel, (-1, 2, channels)), (0, 2, 1))
        kernel = tf.reshape(rivals, kernel.shape)

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        biases = tf.reshape(tf.stack([bias] * (1 + paired), axis=1), [-1])
        full = tf.nn.relu(_biased(images, kernel, biases, strides))
        count, rows = full.shape[0], full.shape[1] // 2
        windows = tf.reshape(full, (count * rows, 2, -1, 2, 1 if paired else channels))
        largest, winners = activation.max_pool(windows)
        output = tf.reshape(largest, (count, rows, -1, channels))

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            whole, parts = activation.max_pool_gradient(upstream, winners)
            of_bias = _sum_over_pixels(tf.reshape(whole, output.shape), channels)
            return *_gradients(images, kernel, tf.reshape(parts, full.shape), strides), of_bias

        return output, gradient

    return layer(images, kernel, bias)


def _biased(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, strides: Pair) -> tf.Tensor:
    return tf.nn.bias_add(tf.nn.conv2d(images, kernel, strides, "VALID"), bias)


def _gradients(
    images: tf.Tensor, kernel: tf.Tensor, upstream: tf.Tensor, strides: Pair
) -> tuple[tf.Tensor, tf.Tensor]:
    of_kernel = tf.raw_ops.Conv2DBackpropFilter(
        input=images,
        filter_sizes=kernel.shape,
        out_backprop=upstream,
        strides=[1, *strides, 1],
        padding="VALID",
    )
    return _input_gradient(images.shape, kernel, upstream, strides), of_kernel


def _input_gradient(
    shape: tf.TensorShape, kernel: tf.Tensor, upstream: tf.Tensor, strides: Pair
) -> tf.Tensor:
    count, height, width, channels = shape
    # Here the input's channels fill the vectors, so pair up pixels where that fills them better.
    pairs = PAIRS
    if not (
        channels % 16 and can_block((height, width), kernel.shape[:2], strides, pairs, UNBLOCKED)
    ):
        pairs = UNBLOCKED
    gradient = tf.raw_ops.Conv2DBackpropInput(
        input_sizes=(count, height, width // pairs[1], channels * pairs[1]),
        filter=block_kernel(kernel, strides, pairs, UNBLOCKED),
        out_backprop=upstream,
        strides=[1, *blocked_strides(strides, pairs, UNBLOCKED), 1],
        padding="VALID",
    )
    return tf.reshape(gradient, shape)


def _sum_over_pixels(values: tf.Tensor, channels: int) -> tf.Tensor:
    """As a matrix product, this is several times as fast as `BiasAddGrad`."""
    rows = values.shape[0] * values.shape[1]
    columns = tf.matmul(tf.ones((1, rows), values.dtype), tf.reshape(values, (rows, -1)))
    total = tf.reduce_sum(tf.cast(tf.reshape(columns, (-1, channels)), tf.float32), axis=0)
    return tf.cast(total, values.dtype)
