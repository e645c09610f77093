"""Where JPEGs become pixels. Every decoder gives the same images in the same order."""

from collections.abc import Callable
from typing import Protocol

import tensorflow as tf

from bcnet import hardware
from bcnet.options import DataOptions
from bcnet.pipeline.runs import Runs, decode_crops
from bcnet.view import View

# As runs are random samples already, this only has to part a frame's three cameras.
_SHUFFLE_PIXELS = 1024 * 160 * 320
# One image a task spends a tenth of the time on switching threads.
IMAGES_PER_TASK = 64

plain_python = tf.autograph.experimental.do_not_convert


class Decoder(Protocol):
    def __call__(
        self, runs: Runs, order: tf.Tensor, seed: tf.Tensor, skip: tf.Tensor, batch: int
    ) -> tf.data.Dataset:
        """Batches of (ids, crops) from the runs in `order`, shuffled, less the first `skip`."""


def choose_decoder(options: DataOptions, view: View) -> Decoder:
    if options.data_service:
        from bcnet.pipeline.service import ServiceDecoder

        return ServiceDecoder(options.data_service, view)
    if options.decoder == "dali":
        from bcnet.pipeline.dali import DaliDecoder

        return DaliDecoder(view)
    return TensorFlowDecoder(view)


def shuffled(
    runs: tf.data.Dataset, view: View, seed: tf.Tensor, skip: tf.Tensor
) -> tf.data.Dataset:
    """Single (id, image) pairs out of (ids, images) runs."""
    buffer = max(16, _SHUFFLE_PIXELS // (view.frame_size[0] * view.frame_size[1]))
    # `Dataset.shuffle` mixes in the caller's global seed, and then fails on a tensor as its own.
    settings = {"buffer_size": buffer, "seed": seed, "seed2": 1, "reshuffle_each_iteration": False}
    return through_raw_op(tf.raw_ops.ShuffleDataset, runs.unbatch(), **settings).skip(skip)


def through_raw_op(
    operation: Callable, dataset: tf.data.Dataset, **settings: object
) -> tf.data.Dataset:
    """Apply a dataset operation that leaves elements as they are."""
    variant = operation(
        input_dataset=tf.data.experimental.to_variant(dataset),
        output_types=[spec.dtype for spec in dataset.element_spec],
        output_shapes=[spec.shape for spec in dataset.element_spec],
        **settings,
    )
    return tf.data.experimental.from_variant(variant, dataset.element_spec)


class TensorFlowDecoder:
    def __init__(self, view: View) -> None:
        self._view = view

    def __call__(
        self, runs: Runs, order: tf.Tensor, seed: tf.Tensor, skip: tf.Tensor, batch: int
    ) -> tf.data.Dataset:
        jpegs = shuffled(
            runs.read(tf.data.Dataset.from_tensor_slices(order)), self._view, seed, skip
        )
        decode = plain_python(lambda ids, jpegs: (ids, decode_crops(jpegs, self._view)))
        tasks = jpegs.batch(min(batch, IMAGES_PER_TASK))
        crops = tasks.map(decode, num_parallel_calls=hardware.cores())
        return crops if batch <= IMAGES_PER_TASK else crops.rebatch(batch)
