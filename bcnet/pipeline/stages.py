"""The training and validation host stages of one worker, sharing one cache budget."""

import concurrent.futures
import contextlib
import math
import weakref
from collections.abc import Iterator

import tensorflow as tf

from bcnet.options import DataOptions
from bcnet.pipeline.decoders import choose_decoder
from bcnet.pipeline.examples import Selection
from bcnet.pipeline.host import HostStage
from bcnet.pipeline.memory import automatic_cache_bytes
from bcnet.progress import progress_bar
from bcnet.records.part import verify_shards
from bcnet.view import View

_REDRAW_SECONDS = 0.1


class Stages:
    """Making one starts decoding into the caches, on other threads."""

    def __init__(
        self,
        selection: Selection,
        view: View,
        options: DataOptions,
        *,
        worker: int = 0,
        workers: int = 1,
        replicas: int = 1,
        workers_on_this_machine: int = 1,
    ) -> None:
        """`replicas` counts this worker's devices."""
        self._selection = selection
        copies = 2 if options.mirror else 1
        batch = math.ceil(options.batch_size / (copies * workers * replicas)) * replicas
        self.batch_size = batch * copies * workers
        """Examples per step over all devices, rounded up to divide among them."""
        budget = options.cache_bytes()
        if budget is None:
            budget = automatic_cache_bytes() // workers_on_this_machine
        decoder = choose_decoder(options, view)
        self.training = HostStage(
            selection.training.share(worker, workers),
            view,
            decoder,
            batch=batch,
            cache_bytes=budget,
        )
        self.validation = HostStage(
            selection.validation.share(worker, workers),
            view,
            decoder,
            batch=batch * copies,
            cache_bytes=budget - self.training.cache_bytes,
        )
        self.steps = math.ceil(math.ceil(len(selection.training) / workers) / batch)
        """Per epoch. Every worker takes as many as the one with the largest share."""
        self._cached = [stage for stage in (self.training, self.validation) if stage.cached]
        self._filling = [stage.cache.fill(stage.to_cache()) for stage in self._cached]
        for stage in self._cached:  # a run that fails must not go on decoding
            weakref.finalize(self, stage.cache.abandon)

    def wait_until_cached(self, *, progress: bool = False) -> None:
        total = sum(stage.cached for stage in self._cached)
        with (
            self.naming_corrupt_shards(),
            progress_bar("Decoding", total, "images", show=progress) as bar,
        ):
            for filling in self._filling:
                while concurrent.futures.wait([filling], _REDRAW_SECONDS).not_done:
                    bar.update(sum(stage.cache.filled for stage in self._cached) - bar.n)
                filling.result()
            bar.update(total - bar.n)

    @contextlib.contextmanager
    def naming_corrupt_shards(self) -> Iterator[None]:
        """TensorFlow reports a bad record without its file, so look for it."""
        try:
            yield
        except (tf.errors.DataLossError, tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
            both = (self._selection.training, self._selection.validation)
            verify_shards(
                dict.fromkeys(shard for examples in both for shard in examples.data.shards)
            )
            raise
