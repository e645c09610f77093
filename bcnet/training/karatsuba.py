"""A pooled convolution with a fifth fewer multiplications, by Karatsuba's trick down the rows.

Let `even` and `odd` be the input's alternate rows, and A and B the kernel's. The upper and
lower rows of a pooling window then share one of their products:

    upper = (A + B) * odd + A * (even - odd)
    lower = (A + B) * odd + B * (next even - odd)

With five kernel rows, that is eight row products where the plain form has ten.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from bcnet.training.activation import bits, compiled, largest_and_winners
from bcnet.training.blocks import Pair
from bcnet.training.convolution import Step, convolving, rivals_adjacent

Three = tuple[tf.Tensor, ...]


def convolving_and_pooling(kernel: tf.Tensor, bias: tf.Tensor, strides: Pair) -> Step:
    """Like its namesake in `convolution`, for an odd number of kernel rows and no stride down."""
    channels = bias.shape[0]
    kernel, bias, apart = rivals_adjacent(kernel, bias)
    rows = tf.unstack(kernel)  # a strided slice and its gradient are slow
    a, b, none = tf.stack(rows[::2]), tf.stack(rows[1::2]), tf.zeros_like(bias)
    both = a + tf.pad(b, [(0, 1), (0, 0), (0, 0), (0, 0)])
    products = [
        convolving(*weights, strides, relu=False)
        for weights in ((both, bias), (a, none), (b, none))
    ]

    def layer(images: tf.Tensor) -> tf.Tensor:
        terms = [product(x) for product, x in zip(products, _operands(images), strict=True)]
        largest = _pooled_sums(*(tf.reshape(term, (-1, 2, apart)) for term in terms))
        return tf.reshape(largest, (*terms[0].shape[:2], -1, channels))

    return layer


@tf.custom_gradient
def _operands(images: tf.Tensor) -> tuple[list[tf.Tensor], Callable]:
    count, height, *row = images.shape
    operands = _differences(tf.stop_gradient(tf.reshape(images, (count, height // 2, 2, -1))))

    def gradient(*upstream: tf.Tensor) -> tf.Tensor:
        flat = (tf.reshape(rows, (*rows.shape[:2], -1)) for rows in upstream)
        return tf.reshape(tf.bitcast(_differences_gradient(*flat), images.dtype), images.shape)

    return [tf.reshape(rows, (count, -1, *row)) for rows in operands], gradient


@tf.custom_gradient
def _pooled_sums(*terms: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """ReLU and pooling. Axis 1 of the shared, upper and lower terms runs across a window."""
    largest, winners = _largest_sums(*map(tf.stop_gradient, terms))

    def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
        return [tf.bitcast(term, upstream.dtype) for term in _to_terms(bits(upstream), winners)]

    return largest, gradient


@compiled
def _differences(rows: tf.Tensor) -> Three:
    even, odd = rows[:, :, 0], rows[:, :, 1]
    return odd, even - odd, even[:, 1:] - odd[:, :-1]


@compiled
def _differences_gradient(*terms: tf.Tensor) -> tf.Tensor:
    shared, upper, lower = (tf.cast(term, tf.float32) for term in terms)
    lower = tf.pad(lower, [(0, 0), (1, 1), (0, 0)])
    even, odd = upper + lower[:, :-1], shared - upper - lower[:, 1:]
    return tf.stack([bits(tf.cast(rows, terms[0].dtype)) for rows in (even, odd)], axis=2)


@compiled
def _largest_sums(*terms: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    shared, *rows = (tf.cast(term, tf.float32) for term in terms)
    sums = [shared[:, column] + rows[row][:, column] for row, column in np.ndindex(2, 2)]
    largest, winners = largest_and_winners(sums)
    return tf.cast(tf.maximum(largest, 0.0), terms[0].dtype), winners


@compiled
def _to_terms(values: tf.Tensor, winners: tf.Tensor) -> Three:
    upper, lower = (winners[:, None] == row for row in np.arange(4, dtype=np.int8).reshape(2, 2, 1))
    zero = tf.zeros((), values.dtype)
    return tuple(tf.where(won, values[:, None], zero) for won in (upper | lower, upper, lower))
