"""The form of a saved model that training runs: the same weights, computed faster."""

import itertools
import math

import keras
import tensorflow as tf
from keras import layers

from bcnet.errors import BcnetError
from bcnet.models.signature import Signature
from bcnet.pipeline.device import Dice
from bcnet.training.precision import Arithmetic
from bcnet.training.trunk import Trunk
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
        self._last = max(n for n, layer in enumerate(self.body) if layer.weights)
        self.trunk = Trunk(self.body[: self._last])

    @property
    def multiply_adds(self) -> int:
        weighted = [layer for layer in self.body if hasattr(layer, "kernel")]
        return sum(
            math.prod((*layer.kernel.shape, *layer.output.shape[1:-1])) for layer in weighted
        )

    def __call__(self, x: tf.Tensor, arithmetic: Arithmetic, dice: Dice | None = None) -> tf.Tensor:
        """Float32 outputs for normalised crops. Dropout is on when there are `dice`."""
        done = 0
        if not arithmetic.on_gpu:
            x, done = self.trunk(x, arithmetic), len(self.trunk.layers)
        for number, layer in enumerate(self.body[done:], done):
            x = tf.cast(x, tf.float32 if number >= self._last else arithmetic.dtype)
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
    return x * (tf.cast(tf.reshape(kept, x.shape), x.dtype) * (256 / (256 - dropped)))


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
