"""The host stage: shards to shuffled uint8 batches, from memory as far as the budget allows."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from bcnet import hardware
from bcnet.pipeline.decoders import IMAGES_PER_TASK, Decoder, plain_python
from bcnet.pipeline.examples import Examples
from bcnet.pipeline.memory import CropCache
from bcnet.pipeline.runs import Runs, run_numbers
from bcnet.view import View

_PREFETCH_BATCHES = 2


class Batch(NamedTuple):
    """Always full: the last batch of an epoch is padded, so that one graph serves every step."""

    ids: tf.Tensor
    """Positions in `HostStage.examples`, or -1 for padding."""
    crops: tf.Tensor
    """uint8. Empty when the crops are resident on the device."""
    targets: tf.Tensor
    cameras: tf.Tensor


class HostStage:
    """Epochs of `examples`. The first `cached` are decoded once, and the rest every epoch."""

    def __init__(
        self, examples: Examples, view: View, decoder: Decoder, *, batch: int, cache_bytes: int
    ) -> None:
        self.view, self.batch, self._decoder = view, batch, decoder
        room = cache_bytes // math.prod(view.shape)
        self.cached = len(examples) if room >= len(examples) else room // batch * batch
        if 0 < self.cached < len(examples):
            # Cache whole runs, picked at random, so that both kinds of batch sample all the data.
            runs = run_numbers(examples)
            ranks = np.random.RandomState(0).permutation(runs.max() + 1)
            examples = examples.take(np.argsort(ranks[runs], kind="stable"))
        self.examples = examples
        self.steps = math.ceil(len(examples) / batch)
        self.resident = False
        """Set once the cache has been copied to the device: batches then carry no pixels."""
        with tf.device("CPU:0"):
            self._streamed = Runs(examples, slice(self.cached, None))
            self._targets = tf.constant(np.pad(examples.targets, [(1, 0), (0, 0)]))
            self._cameras = tf.constant(np.pad(examples.cameras, (1, 0)))
        self.cache = CropCache(self.cached, view)

    @property
    def cache_bytes(self) -> int:
        return self.cached * math.prod(self.view.shape)

    def to_cache(self) -> tf.data.Dataset:
        """The `(ids, crops)` batches that `cache` is to be filled with."""
        with tf.device("CPU:0"):
            runs = Runs(self.examples, slice(self.cached))
            order, zero = tf.range(runs.count, dtype=tf.int64), tf.constant(0, tf.int64)
            return prefetched(self._decoder(runs, order, zero, zero, IMAGES_PER_TASK))

    def epochs(
        self, seeds: tf.data.Dataset, *, steps: int | None = None, skip: int = 0
    ) -> tf.data.Dataset:
        """An epoch for each seed, padded to `steps` batches, less the first `skip` of the first."""

        @plain_python
        def epoch(number: tf.Tensor, seed: tf.Tensor) -> tf.data.Dataset:
            start = tf.where(number == 0, tf.constant(skip, tf.int64), 0)
            return self._epoch(seed, steps or self.steps, start)

        with tf.device("CPU:0"):
            return seeds.enumerate().flat_map(epoch)

    def _epoch(self, seed: tf.Tensor, steps: int, start: tf.Tensor) -> tf.data.Dataset:
        def permutation(count: int, salt: int) -> tf.Tensor:
            ranks = tf.random.stateless_uniform([count], tf.stack([seed, salt]), dtype=tf.float64)
            return tf.argsort(ranks)

        # Each source skips its own batches before `start`, so resuming decodes none of them.
        streamed_steps = math.ceil(self._streamed.images / self.batch)
        progress = tf.range(steps + 1, dtype=tf.int64) * streamed_steps // steps
        sources = []
        if streamed_steps < steps:
            ids = permutation(self.cached, 0)
            ids = tf.pad(
                ids, [(0, (steps - streamed_steps) * self.batch - self.cached)], constant_values=-1
            )
            ids = tf.reshape(ids, (-1, self.batch))[start - progress[start] :]
            sources.append(tf.data.Dataset.from_tensor_slices(ids).map(plain_python(self._gather)))
        if streamed_steps:
            order = tf.cast(permutation(self._streamed.count, 1), tf.int64)
            skip = progress[start] * self.batch
            stream = self._decoder(self._streamed, order, seed, skip, self.batch)
            sources.append(stream.map(plain_python(self._pad)))
        if len(sources) == 1:
            return sources[0]
        choices = tf.data.Dataset.from_tensor_slices((progress[1:] - progress[:-1])[start:])
        return tf.data.Dataset.choose_from_datasets(sources, choices)

    def _gather(self, ids: tf.Tensor) -> Batch:
        if self.resident:
            return self._label(ids, tf.zeros((self.batch, 0), tf.uint8))
        if not self.cached:  # a worker whose share is short still takes every step
            return self._label(ids, tf.zeros((self.batch, *self.view.shape), tf.uint8))
        return self._label(ids, tf.gather(self.cache.read(), tf.maximum(ids, 0)))

    def _pad(self, ids: tf.Tensor, crops: tf.Tensor) -> Batch:
        missing = [0, self.batch - tf.size(ids)]
        ids = tf.ensure_shape(tf.pad(ids, [missing], constant_values=-1), [self.batch])
        crops = tf.pad(crops, [missing, [0, 0], [0, 0], [0, 0]])
        return self._label(ids, tf.ensure_shape(crops, [self.batch, *self.view.shape]))

    def _label(self, ids: tf.Tensor, crops: tf.Tensor) -> Batch:
        return Batch(
            ids, crops, tf.gather(self._targets, ids + 1), tf.gather(self._cameras, ids + 1)
        )


def prefetched(dataset: tf.data.Dataset, prefetch: int = _PREFETCH_BATCHES) -> tf.data.Dataset:
    options = untuned()
    options.threading.private_threadpool_size = hardware.cores()
    options.threading.max_intra_op_parallelism = 1
    return dataset.prefetch(prefetch).with_options(options)


def untuned() -> tf.data.Options:
    """Autotuning grows buffers to fill half the memory.

    Its thread can also miss the call to stop, and then holds up the iterator's end for a minute.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    # The pipelines are written in their final form, so rewriting them only delays the start.
    options.experimental_optimization.apply_default_optimizations = False
    return options
