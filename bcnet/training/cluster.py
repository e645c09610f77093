"""The devices and machines that train together, and what they tell each other."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from bcnet.errors import BcnetError, first_line
from bcnet.pipeline.decoders import plain_python
from bcnet.pipeline.host import Batch, prefetched, untuned
from bcnet.training.joining import join_workers
from bcnet.training.precision import keep_kernels, prefer_lanes
from bcnet.training.tf_config import Membership

_LOST = (
    tf.errors.UnavailableError,
    tf.errors.DeadlineExceededError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
)


class Cluster:
    """A strategy, and this worker's place under it. Worker 0 is the chief."""

    def __init__(self, strategy: tf.distribute.Strategy, members: Membership | None = None) -> None:
        self.strategy, self.members = strategy, members or Membership()
        self.worker, self.workers = self.members.worker, self.members.workers
        self.devices = strategy.extended.worker_devices
        self.local_replicas = len(self.devices)
        self.is_chief = self.worker == 0

    def feed(self, dataset: tf.data.Dataset) -> Any:
        """An endless iterator that splits each of this worker's batches among its devices."""

        @plain_python
        def split(*batch: tf.Tensor) -> Batch:
            pieces = self.local_replicas
            shapes = [(pieces, part.shape[0] // pieces, *part.shape[1:]) for part in batch]
            return Batch(*map(tf.reshape, batch, shapes))

        if self.local_replicas > 1:
            dataset = dataset.map(
                plain_python(lambda *batch: split(*tf.nest.flatten(batch)))
            ).unbatch()
        # Endless, or workers would confer at every step on whether their data has run out.
        dataset = prefetched(dataset.repeat(), prefetch=2 * self.local_replicas)
        on_gpu = any("GPU" in device for device in self.devices)
        if self.local_replicas == 1 and not on_gpu:
            return iter(dataset)  # there is nothing to split or to transfer
        transfer = tf.distribute.InputOptions(
            experimental_fetch_to_device=on_gpu, experimental_per_replica_buffer_size=2
        )
        with _untuned_transfers():
            return iter(
                self.strategy.distribute_datasets_from_function(lambda _: dataset, transfer)
            )

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of every worker's float64 `values`. All workers must call this together."""
        if self.workers == 1:
            return values
        return self._sum(tf.constant(values.ravel(), tf.float64)).numpy().reshape(values.shape)

    @functools.cached_property
    def _sum(self) -> Callable[[tf.Tensor], tf.Tensor]:
        def on_replica(values: tf.Tensor) -> tf.Tensor:
            replica = tf.distribute.get_replica_context()
            first = replica.replica_id_in_sync_group % self.local_replicas == 0
            return replica.all_reduce("SUM", tf.where(first, values, tf.zeros_like(values)))

        def on_worker(values: tf.Tensor) -> tf.Tensor:
            totals = self.strategy.run(on_replica, (values,))
            return self.strategy.experimental_local_results(totals)[0]

        # A function for each length, as TensorFlow ties an exchange to one shape.
        return tf.function(on_worker, autograph=False)

    def wait_for_all(self) -> None:
        """Return when every worker has come here. Any of them may then exit at once."""
        self.total(np.zeros(1))
        # An exit can break the exchange that others are still finishing, so that one is a spare.
        with contextlib.suppress(*_LOST):
            self.total(np.zeros(1))

    def broadcast(self, content: bytes, sender: int = 0) -> bytes:
        """The sender's `content`, on every worker."""
        if self.workers == 1:
            return content
        content = content if self.worker == sender else b""
        length = int(self.total(np.array([len(content)], np.float64))[0])
        words = np.frombuffer(content.ljust(length // 4 * 4 + 4, b"\0"), np.uint32)
        return self.total(words.astype(np.float64)).astype(np.uint32).tobytes()[:length]

    def require_agreement(self, facts: dict[str, Any]) -> None:
        """Stop every worker if any has other `facts` than the chief."""
        own = json.loads(json.dumps(facts))
        chiefs = json.loads(self.broadcast(json.dumps(own).encode()))
        differences = "; ".join(
            f"{key} is {own.get(key)} there and {value} on the chief"
            for key, value in chiefs.items()
            if own.get(key) != value
        )
        dissent = self.total(np.eye(1, self.workers, self.worker)[0] * bool(differences))
        if dissent.any():
            worker = int(dissent.argmax())
            cause = self.broadcast(differences.encode(), worker).decode()
            self.wait_for_all()
            raise BcnetError(f"worker {worker} disagrees with the chief: {cause}")

    @contextlib.contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.ResourceExhaustedError:
            raise BcnetError("out of memory. Try a smaller --batch-size or --cache.") from None
        except _LOST as error:
            if self.workers == 1:  # only a remote store fails this way
                raise BcnetError(
                    f"reading the shards failed: {first_line(error)}. Run it again to resume."
                ) from None
            raise BcnetError(
                "a worker was lost. Start all workers again to resume from the last checkpoint."
            ) from None


@contextlib.contextmanager
def _untuned_transfers() -> Iterator[None]:
    """A strategy adds a dataset on each device, and has no public way to set its options."""
    from tensorflow.python.data.ops import multi_device_iterator_ops as transfers

    create = transfers._create_device_dataset
    transfers._create_device_dataset = lambda *parts: create(*parts).with_options(untuned())
    try:
        yield
    finally:
        transfers._create_device_dataset = create


@functools.cache
def join_cluster(members: Membership, timeout: float) -> Cluster:
    """Use every worker in `TF_CONFIG` and every GPU. Call this before any other TensorFlow work."""
    keep_kernels()
    gpus = tf.config.get_visible_devices("GPU")
    if members.workers > 1:
        return Cluster(join_workers(members, len(gpus), timeout), members)
    prefer_lanes()
    if len(gpus) > 1:
        return Cluster(tf.distribute.MirroredStrategy())
    return Cluster(tf.distribute.OneDeviceStrategy("GPU:0" if gpus else "CPU:0"))
