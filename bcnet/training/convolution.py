"""Valid convolutions whose gradients avoid oneDNN's slow cases.

The `kernel` and `strides` may be blocked ones. The `bias` is then repeated for each pixel.
"""

from collections.abc import Callable

import tensorflow as tf

from bcnet.training import activation
from bcnet.training.blocks import (
    PAIRS,
    UNBLOCKED,
    VECTOR_CHANNELS,
    Pair,
    block_kernel,
    blocked_strides,
    fitting_blocks,
    reblocked,
)

Step = Callable[[tf.Tensor], tf.Tensor]


def convolving(kernel: tf.Tensor, bias: tf.Tensor, strides: Pair, relu: bool) -> Step:
    """A convolution with its bias, and then ReLU if asked."""
    channels = bias.shape[0]
    biases = tf.tile(bias, [kernel.shape[3] // channels])

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        output = _biased(images, kernel, biases, strides)
        output = tf.nn.relu(output) if relu else output

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            if relu:
                upstream = activation.relu_gradient(upstream, output)
            of_bias = _sum_over_pixels(upstream, channels)
            return *_gradients(images, kernel, upstream, strides), of_bias

        return output, gradient

    return lambda images: layer(images, kernel, bias)


def convolving_and_pooling(kernel: tf.Tensor, bias: tf.Tensor, strides: Pair) -> Step:
    """Likewise with ReLU and 2×2 max pooling, for target blocks that are `PAIRS` or `UNBLOCKED`."""
    channels = bias.shape[0]
    kernel, biases, apart = rivals_adjacent(kernel, bias)

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        full = tf.nn.relu(_biased(images, kernel, biases, strides))
        count, rows = full.shape[0], full.shape[1] // 2
        windows = tf.reshape(full, (count * rows, 2, -1, 2, apart))
        largest, winners = activation.max_pool(windows)
        output = tf.reshape(largest, (count, rows, -1, channels))

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            whole, parts = activation.max_pool_gradient(upstream, winners)
            of_bias = _sum_over_pixels(tf.reshape(whole, output.shape), channels)
            return *_gradients(images, kernel, tf.reshape(parts, full.shape), strides), of_bias

        return output, gradient

    return lambda images: layer(images, kernel, bias)


def rivals_adjacent(kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, int]:
    """Weights to pool after, and how far apart their output has the two values across a window.

    A paired kernel can put them side by side. Pooling then runs along whole rows, rather than
    along a pixel's few channels.
    """
    channels = bias.shape[0]
    if kernel.shape[3] == channels:
        return kernel, bias, channels
    rivals = tf.transpose(tf.reshape(kernel, (-1, 2, channels)), (0, 2, 1))
    return tf.reshape(rivals, kernel.shape), tf.reshape(tf.tile(bias[:, None], (1, 2)), [-1]), 1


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
    # Here the input's channels fill the vectors, so pair up pixels where that fills them exactly.
    source = target = UNBLOCKED
    if channels % VECTOR_CHANNELS == VECTOR_CHANNELS // 2:
        target = PAIRS if strides[1] % 2 else UNBLOCKED
        source, target = fitting_blocks((height, width), kernel.shape[:2], strides, PAIRS, target)
    gradient = tf.raw_ops.Conv2DBackpropInput(
        input_sizes=(count, height, width // source[1], channels * source[1]),
        filter=block_kernel(kernel, strides, source, target),
        out_backprop=reblocked(upstream, UNBLOCKED, target),
        strides=[1, *blocked_strides(strides, source, target), 1],
        padding="VALID",
    )
    return tf.reshape(gradient, shape)


def _sum_over_pixels(values: tf.Tensor, channels: int) -> tf.Tensor:
    """As a matrix product, this is several times as fast as `BiasAddGrad`."""
    rows = values.shape[0] * values.shape[1]
    columns = tf.matmul(tf.ones((1, rows), values.dtype), tf.reshape(values, (rows, -1)))
    total = tf.reduce_sum(tf.cast(tf.reshape(columns, (-1, channels)), tf.float32), axis=0)
    return tf.cast(total, values.dtype)
