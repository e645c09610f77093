"""The gradient of a valid convolution's input. Here the input's channels fill the vectors."""

import math

import tensorflow as tf

from bcnet.training.activation import compiled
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

# Four 16-bit channels make one word, and a square of such pixels one vector.
_SPARE = 4
_SQUARE = (2, 2)


def direct(
    shape: tuple[int, ...], kernel: tf.Tensor, upstream: tf.Tensor, strides: Pair
) -> tf.Tensor:
    """One operation, on pairs of pixels where those fill the vectors exactly."""
    _, height, width, channels = shape
    source = target = UNBLOCKED
    if channels % VECTOR_CHANNELS == VECTOR_CHANNELS // 2:
        target = PAIRS if strides[1] % 2 else UNBLOCKED
        source, target = fitting_blocks((height, width), kernel.shape[:2], strides, PAIRS, target)
    return tf.reshape(_in_blocks(shape, kernel, upstream, strides, source, target), shape)


def fastest(
    shape: tuple[int, ...], kernel: tf.Tensor, upstream: tf.Tensor, strides: Pair
) -> tf.Tensor:
    """For one core with bfloat16 vectors, where four spare channels would cost a whole one."""
    count, height, width, channels = shape
    suits = (
        channels % VECTOR_CHANNELS == _SPARE < channels
        and strides == _SQUARE
        and kernel.shape[0] % 2 == kernel.shape[1] % 2 == 1  # so the squares cover the input
    )
    if not suits:
        return direct(shape, kernel, upstream, strides)
    most, rest = tf.split(kernel, [channels - _SPARE, _SPARE], axis=2)
    tiled = (count, height + height % 2, width + width % 2, _SPARE)
    parts = (
        direct((count, height, width, channels - _SPARE), most, upstream, strides),
        _in_blocks(tiled, rest, upstream, strides, _SQUARE, UNBLOCKED),
    )
    words = (tf.bitcast(tf.reshape(x, (*x.shape[:3], -1, _SPARE)), tf.int64) for x in parts)
    return tf.reshape(tf.bitcast(_together(*words), upstream.dtype), shape)


def _in_blocks(
    shape: tuple[int, ...],
    kernel: tf.Tensor,
    upstream: tf.Tensor,
    strides: Pair,
    source: Pair,
    target: Pair,
) -> tf.Tensor:
    count, height, width, channels = shape
    return tf.raw_ops.Conv2DBackpropInput(
        input_sizes=(count, height // source[0], width // source[1], channels * math.prod(source)),
        filter=block_kernel(kernel, strides, source, target),
        out_backprop=reblocked(upstream, UNBLOCKED, target),
        strides=[1, *blocked_strides(strides, source, target), 1],
        padding="VALID",
    )


@compiled
def _together(most: tf.Tensor, rest: tf.Tensor) -> tf.Tensor:
    rest = reblocked(rest, _SQUARE, UNBLOCKED)[:, : most.shape[1], : most.shape[2]]
    return tf.concat([most, rest], axis=3)
