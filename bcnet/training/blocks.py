"""Blocks of pixels, which fill a CPU's vector and matrix units. The mathematics is unchanged.

Three input channels, or 24 outputs, leave those units partly idle. Treating a block of
neighbouring pixels as one pixel with more channels fills them. The blocked kernel is derived
from the ordinary one on each step, so the weights stay those of the plain network.
"""

import math

import numpy as np
import tensorflow as tf

Pair = tuple[int, int]
UNBLOCKED, PAIRS = (1, 1), (1, 2)
VECTOR_CHANNELS = 16


def reblocked(x: tf.Tensor, block: Pair, wanted: Pair) -> tf.Tensor:
    return x if block == wanted else _to_blocks(_from_blocks(x, block), wanted)


def _to_blocks(images: tf.Tensor, block: Pair) -> tf.Tensor:
    """Fold each block of pixels into the channels. A block one row high costs no copy."""
    count, height, width, channels = images.shape
    rows, columns = block
    if rows > 1:
        images = tf.reshape(images, (count, height // rows, rows, width // columns, -1))
        images = tf.transpose(images, (0, 1, 3, 2, 4))
    return tf.reshape(images, (count, height // rows, width // columns, rows * columns * channels))


def _from_blocks(blocks: tf.Tensor, block: Pair) -> tf.Tensor:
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


def fitting_blocks(
    size: Pair, kernel: Pair, strides: Pair, source: Pair, target: Pair
) -> tuple[Pair, Pair]:
    """`source` and `target` if they tile a valid convolution exactly, or else no blocks."""
    for n, k, s, inner, outer in zip(size, kernel, strides, source, target, strict=True):
        if n % inner or s * outer % inner:
            return UNBLOCKED, UNBLOCKED
        reach = math.ceil((k + s * (outer - 1)) / inner)
        if ((n // inner - reach) // (s * outer // inner) + 1) * outer != (n - k) // s + 1:
            return UNBLOCKED, UNBLOCKED
    return source, target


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
