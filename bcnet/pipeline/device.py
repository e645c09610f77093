"""The device stage: mirror, shift, light, correct and normalise a uint8 batch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla.xla_data_pb2 import GatherDimensionNumbers

from bcnet.options import DataOptions
from bcnet.pipeline.examples import CORRECTION_SIGNS, STEERING_PER_WIDTH
from bcnet.pipeline.host import Batch
from bcnet.rig import STEERING_SCALE
from bcnet.view import View


class Dice(NamedTuple):
    """Stateless random numbers for one step. They don't depend on how its batch is split."""

    seed: tf.Tensor
    """Two int64s: the run's seed and the step."""
    piece: tf.Tensor | int = 0
    """Which of the batch's equal pieces this is."""

    def uniform(self, examples: int, each: int, salt: int) -> tf.Tensor:
        """`each` numbers in [0, 1) for every example of this piece. Each use has its own `salt`."""
        return tf.raw_ops.StatelessRandomUniformV2(**self._stream(examples, each, salt))[:, :each]

    def bytes(self, examples: int, each: int, salt: int) -> tf.Tensor:
        """Likewise from 0 to 255, at a quarter of the cost."""
        stream = self._stream(examples, math.ceil(each / 4), salt)
        words = tf.raw_ops.StatelessRandomUniformFullIntV2(**stream, dtype=tf.uint32)
        return tf.reshape(tf.bitcast(words, tf.uint8), (examples, -1))[:, :each]

    def _stream(self, examples: int, words: int, salt: int) -> dict[str, object]:
        # Philox gives four words a count, so a piece can start where the one before it ends.
        counts = math.ceil(words / 4)
        start = tf.cast(self.piece, tf.int64) * examples * counts + (salt << 48)
        return {
            "shape": (examples, 4 * counts),
            "key": tf.cast(self.seed[:1], tf.uint64),
            "counter": tf.cast(tf.stack([start, self.seed[1]]), tf.uint64),
            "alg": tf.random.Algorithm.PHILOX.value,
        }


class Finished(NamedTuple):
    images: tf.Tensor
    targets: tf.Tensor
    weights: tf.Tensor
    """1 for an example and 0 for padding."""


@dataclass(frozen=True)
class DeviceStage:
    """With the defaults it only normalises, as validation wants."""

    scale: float
    offset: float
    """Pixels become `pixel * scale + offset`."""
    mirror: bool = False
    correction: float = 0.0
    shift: int = 0
    """In columns of the crop."""
    steering_per_column: float = 0.0
    lighting: float = 0.0

    @classmethod
    def for_training(
        cls, options: DataOptions, view: View, steering_unit: str, scale: float, offset: float
    ) -> "DeviceStage":
        per_column = STEERING_PER_WIDTH / view.shape[1] * STEERING_SCALE[steering_unit]
        shift = (options.shift or 0) // view.stride
        correction = options.correction or 0.0
        return cls(scale, offset, options.mirror, correction, shift, per_column, options.lighting)

    @property
    def copies(self) -> int:
        """Examples per image. Mirroring here halves what is decoded, cached and transferred."""
        return 2 if self.mirror else 1

    def __call__(self, batch: Batch, dice: Dice, dtype: tf.DType = tf.float32) -> Finished:
        """Each image gives a plain example, and next to it a mirrored one."""
        images, height, width, _ = batch.crops.shape
        count = images * self.copies
        mirrored = tf.range(count) % self.copies == 1
        luck = dice.uniform(count, 2, salt=0)
        shifts = tf.cast(luck[:, 0] * (2 * self.shift + 1), tf.int32) - self.shift

        # Whole rows of bytes fill a processor's vectors, where three-byte pixels would not.
        rows = _widened(tf.reshape(batch.crops, (images, height, width * 3)), self.shift)
        if self.mirror:
            rows = tf.reshape(tf.stack([rows, _mirrored(rows)], axis=1), (count, height, -1))
        if self.shift:
            rows = _cut(rows, 3 * (self.shift - shifts), width * 3)
        pixels = tf.cast(rows, tf.float32)
        if self.lighting:
            gains = 1 + self.lighting * (2 * luck[:, 1] - 1)
            pixels = tf.minimum(pixels * gains[:, None, None], 255.0)
        pixels = tf.cast(pixels * self.scale + self.offset, dtype)

        corrections = self.correction * tf.gather(CORRECTION_SIGNS, batch.cameras)
        steering = self._repeat(batch.targets[:, 0] + corrections)
        steering = tf.where(mirrored, -steering, steering)
        steering += self.steering_per_column * tf.cast(shifts, tf.float32)
        return Finished(
            images=tf.reshape(pixels, (count, height, width, 3)),
            targets=tf.concat([steering[:, None], self._repeat(batch.targets[:, 1:])], axis=1),
            weights=self._repeat(tf.cast(batch.ids >= 0, tf.float32)),
        )

    def _repeat(self, values: tf.Tensor) -> tf.Tensor:
        count, *shape = values.shape
        repeated = tf.broadcast_to(values[:, None], (count, self.copies, *shape))
        return tf.reshape(repeated, (count * self.copies, *shape))


def _widened(rows: tf.Tensor, columns: int) -> tf.Tensor:
    """Rows of RGB bytes, with each end's pixel repeated."""
    if not columns:
        return rows
    left, right = (tf.tile(end, (1, 1, columns)) for end in (rows[..., :3], rows[..., -3:]))
    return tf.concat([left, rows, right], axis=2)


def _mirrored(rows: tf.Tensor) -> tf.Tensor:
    """Reversing the bytes also swaps red and blue, so swap them back."""
    backwards = tf.reverse(rows, [2])
    padded, channel = tf.pad(backwards, [(0, 0), (0, 0), (2, 2)]), np.arange(rows.shape[2]) % 3
    red, blue = padded[..., 4:], padded[..., :-4]
    return tf.where(channel == 0, red, tf.where(channel == 1, backwards, blue))


def _cut(rows: tf.Tensor, starts: tf.Tensor, length: int) -> tf.Tensor:
    """`length` bytes of each row, from its image's own start. Only XLA gathers whole slices."""
    count, height, _ = rows.shape
    axes = GatherDimensionNumbers(
        offset_dims=[1, 2], collapsed_slice_dims=[0], start_index_map=[0, 2], index_vector_dim=1
    )
    return xla.gather(rows, tf.stack([tf.range(count), starts], axis=1), axes, [1, height, length])
