"""The form of a saved model that training runs: the same weights, computed faster."""

import collections
import itertools
import math

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bcnet.errors import BcnetError
from bcnet.models.signature import Signature
from bcnet.pipeline.device import Dice
from bcnet.training import convolution
from bcnet.training.convolution import PAIRS, UNBLOCKED, Pair
from bcnet.training.precision import Arithmetic
from bcnet.view import View


class Forward:
    """A model split into what the pipeline does (crop, thin, normalise) and its `body`."""

    def __init__(self, model: keras.Model, place: str = "the model") -> None:
        self.model = model
        self.signature = Signature.of(model, place)
        self.body = _chain(model, place)
        top, bottom, stride = 0, self.signature.frame_size[0], 1
        levels = None
        while True:
            layer = self.body[0]
            if isinstance(layer, layers.Cropping2D) and stride == 1 and not any(layer.cropping[1]):
                top, bottom = top + layer.cropping[0][0], bottom - layer.cropping[0][1]
            elif isinstance(layer, layers.MaxPooling2D) and layer.name == "thin":
                stride = layer.strides[0]
            elif isinstance(layer, layers.Rescaling) and not levels and _is_uniform(layer):
                levels = float(layer.scale), float(layer.offset)
            else:
                break
            del self.body[0]
        self.view = View(self.signature.frame_size, top, bottom, stride)
        self.levels = levels or (1.0, 0.0)
        """The scale and offset that normalise pixels."""

    @property
    def multiply_adds(self) -> int:
        weighted = [layer for layer in self.body if hasattr(layer, "kernel")]
        return sum(
            math.prod((*layer.kernel.shape, *layer.output.shape[1:-1])) for layer in weighted
        )

    def trim(self, x: tf.Tensor, arithmetic: Arithmetic) -> tf.Tensor:
        """Cut off the last rows and columns where strides and pooling never reach them."""
        windowed = list(itertools.takewhile(_window, self.body))
        if not windowed:
            return x
        size = np.array(windowed[-1].output.shape[1:3])
        for layer in reversed(windowed):
            size = (size - 1) * layer.strides + _window(layer)
        height, width = size + -size % convolution.input_block(
            self.body[0].strides, arithmetic.block
        )
        return x[:, :height, :width]

    def __call__(self, x: tf.Tensor, arithmetic: Arithmetic, dice: Dice | None = None) -> tf.Tensor:
        """Float32 outputs for normalised crops. Dropout is on when there are `dice`."""
        last = max(n for n, layer in enumerate(self.body) if layer.weights)
        x, block = self.trim(x, arithmetic), UNBLOCKED  # `block` is how `x` is laid out
        layers_left = collections.deque(enumerate(self.body))
        while layers_left:
            number, layer = layers_left.popleft()
            dtype = tf.float32 if number >= last else arithmetic.dtype
            x = tf.cast(x, dtype)
            if _is_plain_convolution(layer) and not arithmetic.on_gpu:
                wanted = arithmetic.block if number == 0 else UNBLOCKED
                if pooled := _pools_evenly(layer, layers_left[0][1], _size(x, block)):
                    layers_left.popleft()
                    wanted = (
                        PAIRS if arithmetic.block != UNBLOCKED and layer.filters % 16 else UNBLOCKED
                    )
                x, block = _blocked_convolution(layer, x, block, wanted, pooled)
                continue
            if block != UNBLOCKED:
                x, block = convolution.from_blocks(x, block), UNBLOCKED
            if isinstance(layer, layers.Dropout):
                if dice is not None and layer.rate:
                    x = _drop(x, layer.rate, dice, salt=1 + number)
            else:
                x = _apply(layer, x)
        return tf.cast(x, tf.float32)


def _drop(x: tf.Tensor, rate: float, dice: Dice, salt: int) -> tf.Tensor:
    """Dropout, with the rate rounded to 256ths."""
    dropped = min(round(256 * rate), 255)
    kept = dice.bytes(x.shape[0], math.prod(x.shape[1:]), salt) >= dropped
    return x * tf.cast(tf.reshape(kept, x.shape), x.dtype) * (256 / (256 - dropped))


def _apply(layer: layers.Layer, x: tf.Tensor) -> tf.Tensor:
    """A layer in the precision of `x`. Its own float32 weights are cast on the way."""
    if isinstance(layer, layers.Flatten):
        return tf.reshape(x, (x.shape[0], -1))
    if isinstance(layer, layers.MaxPooling2D):
        return layer.call(x)
    if type(layer) is layers.Conv2D:
        x = layer.convolution_op(x, tf.cast(layer.kernel, x.dtype))
    elif type(layer) is layers.Dense:
        x = tf.matmul(x, tf.cast(layer.kernel, x.dtype))
    else:
        return layer(tf.cast(x, tf.float32), training=False)
    if layer.use_bias:
        x = tf.nn.bias_add(x, tf.cast(layer.bias, x.dtype))
    return layer.activation(x)


def _blocked_convolution(
    layer: layers.Conv2D, x: tf.Tensor, block: Pair, target: Pair, pooled: bool
) -> tuple[tf.Tensor, Pair]:
    """Convolve `x`, which is laid out in `block`s, into `target` blocks where they fit."""
    geometry = _size(x, block), layer.kernel_size, layer.strides
    source = convolution.input_block(layer.strides, target)
    if target == UNBLOCKED and block[0] > 1:
        source = block  # unfolding rows would cost a copy
    if not convolution.can_block(*geometry, source, target):
        source = target = UNBLOCKED
    if source != block:
        x = convolution.to_blocks(convolution.from_blocks(x, block), source)
    kernel = convolution.block_kernel(
        tf.convert_to_tensor(layer.kernel), layer.strides, source, target
    )
    strides = convolution.blocked_strides(layer.strides, source, target)
    relu = layer.activation is keras.activations.relu
    kernel, bias = tf.cast(kernel, x.dtype), tf.cast(layer.bias, x.dtype)
    if pooled:
        return convolution.convolve_and_pool(x, kernel, bias, strides, target == PAIRS), UNBLOCKED
    return convolution.convolve(x, kernel, bias, strides, relu, target), target


def _size(x: tf.Tensor, block: Pair) -> Pair:
    return x.shape[1] * block[0], x.shape[2] * block[1]


def _window(layer: layers.Layer) -> Pair | None:
    """What one output pixel sees, for a convolution or pooling that pads nothing."""
    if type(layer) is layers.MaxPooling2D and layer.padding == "valid":
        return layer.pool_size
    return layer.kernel_size if _is_plain_convolution(layer) else None


def _pools_evenly(layer: layers.Conv2D, after: layers.Layer, size: Pair) -> bool:
    """Whether `layer` ends in ReLU, and `after` pools all of its output in 2×2 windows."""
    outputs = (np.array(size) - layer.kernel_size) // layer.strides + 1
    return (
        layer.activation is keras.activations.relu
        and type(after) is layers.MaxPooling2D
        and after.pool_size == after.strides == (2, 2)
        and not any(outputs % 2)
    )


def _is_plain_convolution(layer: layers.Layer) -> bool:
    return (
        type(layer) is layers.Conv2D
        and (layer.padding, layer.dilation_rate, layer.groups) == ("valid", (1, 1), 1)
        and layer.use_bias
        and layer.activation in (keras.activations.relu, keras.activations.linear)
    )


def _is_uniform(layer: layers.Rescaling) -> bool:
    return all(isinstance(value, int | float) for value in (layer.scale, layer.offset))


def _chain(model: keras.Model, place: str) -> list[layers.Layer]:
    steps = model.layers if isinstance(model, keras.Sequential) else model.operations[1:]
    linked = isinstance(model, keras.Sequential) or all(
        after.input is before.output for before, after in itertools.pairwise(steps)
    )
    if not (linked and all(isinstance(step, layers.Layer) for step in steps)):
        raise BcnetError(f"{place}: only a model that is one chain of layers can be fine-tuned")
    if not model.trainable_variables:
        raise BcnetError(f"{place}: has no trainable weights")
    return list(steps)
