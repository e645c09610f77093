"""A network's leading convolutions and poolings, in the forms that suit a CPU."""

import functools
import itertools
import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bcnet.training import convolution, karatsuba
from bcnet.training.blocks import (
    PAIRS,
    UNBLOCKED,
    VECTOR_CHANNELS,
    Pair,
    block_kernel,
    blocked_strides,
    fitting_blocks,
    input_block,
    reblocked,
)
from bcnet.training.convolution import Step
from bcnet.training.precision import Arithmetic

# The first layers' outputs are the largest. A piece of them is still in the processor's cache
# when it is next needed.
_EARLY_LAYERS, _MOST_PIECES, _VALUES_PER_PIECE = 2, 4, 550_000


class Trunk:
    """The first of `body`, for as long as they are convolutions or poolings that pad nothing."""

    def __init__(self, body: Sequence[layers.Layer]) -> None:
        self.layers = list(itertools.takewhile(_window, body))

    def trim(self, x: tf.Tensor, arithmetic: Arithmetic) -> tf.Tensor:
        """Cut off the last rows and columns, where no window reaches them."""
        if not self.layers:
            return x
        size = np.array(self.layers[-1].output.shape[1:3])
        for layer in reversed(self.layers):
            size = (size - 1) * layer.strides + _window(layer)
        height, width = size + -size % input_block(self.layers[0].strides, arithmetic.block)
        return x[:, :height, :width]

    def __call__(self, x: tf.Tensor, arithmetic: Arithmetic) -> tf.Tensor:
        x = tf.cast(self.trim(x, arithmetic), arithmetic.dtype)
        steps = self._steps(tuple(x.shape[1:3]), arithmetic)
        wanted = min(_MOST_PIECES, math.prod(x.shape) // _VALUES_PER_PIECE)
        split = arithmetic.lanes > 1 and wanted > 1
        pieces = tf.split(x, math.gcd(wanted, x.shape[0])) if split else [x]
        x = _joined([_run(steps[:_EARLY_LAYERS], piece) for piece in pieces])
        return _run(steps[_EARLY_LAYERS:], x)

    def _steps(self, size: Pair, arithmetic: Arithmetic) -> list[Step]:
        """A function for each layer. Their kernels are derived here, once for all pieces."""
        steps: list[Step] = []
        block, pooled = UNBLOCKED, False  # `block` is how the last step's output is laid out
        for layer, after in itertools.zip_longest(self.layers, self.layers[1:]):
            output = tuple((np.array(size) - _window(layer)) // layer.strides + 1)
            if pooled:  # by the step before
                steps.append(lambda x: x)
                pooled = False
            elif isinstance(layer, layers.MaxPooling2D):
                steps.append(_taking(block, UNBLOCKED, layer.call))
                block = UNBLOCKED
            elif pooled := _pools_evenly(layer, output, after):
                steps.append(_pooled_step(layer, size, block, arithmetic))
                block = UNBLOCKED
            else:
                wanted = UNBLOCKED if steps else arithmetic.block
                step, block = _plain_step(layer, size, block, wanted, arithmetic)
                steps.append(step)
            size = output
        return [*steps, _taking(block, UNBLOCKED, lambda x: x)]


def _plain_step(
    layer: layers.Conv2D, size: Pair, block: Pair, target: Pair, arithmetic: Arithmetic
) -> tuple[Step, Pair]:
    """From `block`s of input to `target` blocks where those fit, and the blocks that it gives."""
    source = input_block(layer.strides, target)
    if target == UNBLOCKED and block[0] > 1:
        source = block  # unfolding rows would cost a copy
    source, target = fitting_blocks(size, layer.kernel_size, layer.strides, source, target)
    weights = _weights(layer, source, target, arithmetic.dtype)
    relu = layer.activation is keras.activations.relu
    return _taking(
        block, source, convolution.convolving(*weights, relu, arithmetic.vector_core)
    ), target


def _pooled_step(layer: layers.Conv2D, size: Pair, block: Pair, arithmetic: Arithmetic) -> Step:
    paired = arithmetic.block != UNBLOCKED and layer.filters % VECTOR_CHANNELS
    target = PAIRS if paired else UNBLOCKED
    source = input_block(layer.strides, target)
    source, target = fitting_blocks(size, layer.kernel_size, layer.strides, source, target)
    weights = _weights(layer, source, target, arithmetic.dtype)
    rows, _, inputs, _ = layer.kernel.shape
    # Saving multiplications costs passes over memory, which matrix units would not win back.
    saves = arithmetic.block[0] == layer.strides[0] == rows % 2 == 1
    form = karatsuba if saves and rows >= 5 and inputs >= VECTOR_CHANNELS else convolution
    return _taking(block, source, form.convolving_and_pooling(*weights))


def _weights(
    layer: layers.Conv2D, source: Pair, target: Pair, dtype: tf.DType
) -> tuple[tf.Tensor, tf.Tensor, Pair]:
    kernel = block_kernel(tf.convert_to_tensor(layer.kernel), layer.strides, source, target)
    strides = blocked_strides(layer.strides, source, target)
    return tf.cast(kernel, dtype), tf.cast(layer.bias, dtype), strides


def _taking(block: Pair, source: Pair, step: Step) -> Step:
    """`step`, which wants `source` blocks, for input that comes in `block`s."""
    return lambda x: step(reblocked(x, block, source))


def _run(steps: list[Step], x: tf.Tensor) -> tf.Tensor:
    return functools.reduce(lambda x, step: step(x), steps, x)


def _joined(pieces: list[tf.Tensor]) -> tf.Tensor:
    """As flat pieces are aligned in memory, their gradients are sliced apart without a copy."""
    flat = tf.concat([tf.reshape(piece, (1, -1)) for piece in pieces], axis=0)
    return tf.reshape(flat, (-1, *pieces[0].shape[1:]))


def _window(layer: layers.Layer) -> Pair | None:
    """What one output pixel sees, for a layer that a trunk can hold."""
    if type(layer) is layers.MaxPooling2D and layer.padding == "valid":
        return layer.pool_size
    plain = (
        type(layer) is layers.Conv2D
        and (layer.padding, layer.dilation_rate, layer.groups) == ("valid", (1, 1), 1)
        and layer.use_bias
        and layer.activation in (keras.activations.relu, keras.activations.linear)
    )
    return layer.kernel_size if plain else None


def _pools_evenly(layer: layers.Conv2D, output: Pair, after: layers.Layer | None) -> bool:
    """Whether `layer` ends in ReLU, and `after` pools all of its `output` in 2×2 windows."""
    return (
        layer.activation is keras.activations.relu
        and isinstance(after, layers.MaxPooling2D)
        and after.pool_size == after.strides == (2, 2)
        and output[0] % 2 == output[1] % 2 == 0
    )
