"""The training and validation host stages of one worker, sharing one cache budget."""

import concurrent.futures
import contextlib
import math
from collections.abc import Iterator

import tensorflow as tf

from bcnet.options import DataOptions
from bcnet.pipeline.decoders import choose_decoder
from bcnet.pipeline.examples import Selection
from bcnet.pipeline.host import HostStage, automatic_cache_bytes
from bcnet.progress import progress_bar
from bcnet.records.part import verify_shard
from bcnet.view import View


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
        self._filling = [
            _started(stage.fill()) for stage in (self.training, self.validation) if stage.cached
        ]

    def wait_until_cached(self, *, progress: bool = False) -> None:
        total = self.training.cached + self.validation.cached
        with (
            self.naming_corrupt_shards(),
            progress_bar("Decoding", total, "images", show=progress) as bar,
        ):
            while self._filling:
                for count in self._filling.pop():
                    bar.update(int(count))

    @contextlib.contextmanager
    def naming_corrupt_shards(self) -> Iterator[None]:
        """TensorFlow reports a bad record without its file, so look for it."""
        try:
            yield
        except (tf.errors.DataLossError, tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
            for examples in (self._selection.training, self._selection.validation):
                for shard in examples.data.shards:
                    verify_shard(shard)
            raise


def _started(dataset: tf.data.Dataset) -> Iterator[tf.Tensor]:
    """A dataset runs ahead only once it has been asked for an element."""
    asker = concurrent.futures.ThreadPoolExecutor(1)
    elements = asker.submit(iter, dataset)
    first = asker.submit(lambda: next(elements.result()))
    asker.shutdown(wait=False)

    def all_elements() -> Iterator[tf.Tensor]:
        yield first.result()
        yield from elements.result()

    return all_elements()
