"""Valid convolutions whose gradients avoid oneDNN's slow cases.

The `kernel` and `strides` may be blocked ones. The `bias` is then repeated for each pixel.
`vector_core` is that of `Arithmetic`.
"""

from collections.abc import Callable

import tensorflow as tf

from bcnet.training import activation, input_gradient, kernel_gradient
from bcnet.training.blocks import Pair

Step = Callable[[tf.Tensor], tf.Tensor]


def convolving(
    kernel: tf.Tensor, bias: tf.Tensor, strides: Pair, relu: bool, vector_core: bool = False
) -> Step:
    """A convolution with its bias, and then ReLU if asked."""
    biases = tf.tile(bias, [kernel.shape[3] // bias.shape[0]])

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        output = _biased(images, kernel, bias, strides)
        output = tf.nn.relu(output) if relu else output

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            if relu:
                upstream = activation.relu_gradient(upstream, output)
            return _gradients(images, kernel, upstream, strides, vector_core)

        return output, gradient

    return lambda images: layer(images, kernel, biases)


def convolving_and_pooling(kernel: tf.Tensor, bias: tf.Tensor, strides: Pair) -> Step:
    """Likewise with ReLU and 2×2 max pooling, for target blocks that are `PAIRS` or `UNBLOCKED`."""
    channels = bias.shape[0]
    kernel, biases, apart = rivals_adjacent(kernel, bias)

    @tf.custom_gradient
    def layer(images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        full = tf.nn.relu(_biased(images, kernel, bias, strides))
        count, rows = full.shape[0], full.shape[1] // 2
        windows = tf.reshape(full, (count * rows, 2, -1, 2, apart))
        largest, winners = activation.max_pool(windows)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            upstream = tf.reshape(activation.max_pool_gradient(upstream, winners), full.shape)
            return _gradients(images, kernel, upstream, strides, vector_core=False)

        return tf.reshape(largest, (count, rows, -1, channels)), gradient

    return lambda images: layer(images, kernel, biases)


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
    images: tf.Tensor, kernel: tf.Tensor, upstream: tf.Tensor, strides: Pair, vector_core: bool
) -> tuple[tf.Tensor, ...]:
    of_images = input_gradient.fastest if vector_core else input_gradient.direct
    of_weights = kernel_gradient.fastest if vector_core else kernel_gradient.direct
    return (
        of_images(tuple(images.shape), kernel, upstream, strides),
        *of_weights(images, upstream, kernel.shape[:2], strides),
    )
