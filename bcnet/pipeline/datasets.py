"""Finished `(image, steering)` batches for a model of your own."""

import numpy as np
import tensorflow as tf

from bcnet.models.build import PIXEL_OFFSET, PIXEL_SCALE
from bcnet.models.networks import NETWORKS
from bcnet.options import DataOptions
from bcnet.pipeline.decoders import plain_python
from bcnet.pipeline.device import DeviceStage, Dice
from bcnet.pipeline.examples import select_examples, with_data_defaults
from bcnet.pipeline.host import Batch, HostStage, prefetched
from bcnet.pipeline.stages import Stages
from bcnet.records import read_data
from bcnet.records.sources import Paths
from bcnet.view import View


def make_datasets(
    inputs: Paths,
    options: DataOptions | None = None,
    *,
    validation: Paths | None = None,
    normalise: bool = True,
    progress: bool = False,
) -> tuple[tf.data.Dataset, tf.data.Dataset | None]:
    """Training and validation datasets of float32 `(images, targets)`, for Keras's `fit`.

    One pass is one epoch, and each pass shuffles and augments anew. The second dataset is None
    when nothing is held out.

    Args:
        validation: Data to validate on, in place of a share of `inputs`.
        normalise: Give pixels as (x - 128) / 128 rather than 0 to 255.
    """
    data = read_data(inputs, sharded=True, progress=progress)
    held_out = read_data(validation, sharded=True, progress=progress) if validation else None
    options = with_data_defaults(options or DataOptions(), data)
    crop = NETWORKS["nvidia"].view(data.frame_size, options.crop)
    view = View(data.frame_size, crop.top, crop.bottom)
    stages = Stages(select_examples(data, held_out, options), view, options)
    stages.wait_until_cached(progress=progress)
    levels = (PIXEL_SCALE, PIXEL_OFFSET) if normalise else (1.0, 0.0)
    augmenting = DeviceStage.for_training(options, view, data.steering_unit, *levels)
    training = _finish(stages.training, augmenting, _fresh_seed(options.seed))
    if not stages.validation.steps:
        return training, None
    return training, _finish(stages.validation, DeviceStage(*levels), tf.data.Dataset.range(1))


def _fresh_seed(seed: int | None) -> tf.data.Dataset:
    """One number, and another on each pass."""
    with tf.device("CPU:0"):
        last = tf.Variable(np.random.default_rng(seed).integers(2**31), trainable=False)
    return tf.data.Dataset.range(1).map(plain_python(lambda _: last.assign_add(1).read_value()))


def _finish(host: HostStage, stage: DeviceStage, seed: tf.data.Dataset) -> tf.data.Dataset:
    compiled = tf.function(
        lambda batch, seed: stage(batch, Dice(seed)), jit_compile=True, autograph=False
    )

    @plain_python
    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        @plain_python
        def finish(step: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
            images, targets, weights = compiled(batch, tf.stack([seed, step]))
            count = tf.math.count_nonzero(weights)
            return images[:count], targets[:count]

        return host.epochs(tf.data.Dataset.from_tensors(seed)).enumerate().map(finish)

    batches = seed.flat_map(epoch).apply(tf.data.experimental.assert_cardinality(host.steps))
    return prefetched(batches)
