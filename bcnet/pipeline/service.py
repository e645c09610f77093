"""Reading and decoding on other machines, through the tf.data service.

The service delivers runs in any order, and loses those that a dying worker held. They are put
back in order here, and a lost one is decoded locally, so an epoch is the same as without it.
"""

import contextlib
import queue
import socket
import sys
import threading
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from bcnet import hardware
from bcnet.errors import BcnetError
from bcnet.pipeline.decoders import plain_python, shuffled
from bcnet.pipeline.runs import Runs, decode_crop
from bcnet.view import View

_CONNECT_SECONDS = 10
# A run is given up when the service is silent this long, or this many later ones have come.
_PATIENCE_SECONDS = 10.0
_MOST_EARLY_RUNS = 64

Run = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class ServiceDecoder:
    def __init__(self, address: str, view: View) -> None:
        self._address, self._view = address.removeprefix("grpc://"), view
        self._warned = False
        host, _, port = self._address.rpartition(":")
        try:
            # TensorFlow would retry in silence for an hour.
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except (OSError, OverflowError) as error:
            raise BcnetError(f"{address}: no data service answers there ({error})") from None

    def __call__(
        self, runs: Runs, order: tf.Tensor, seed: tf.Tensor, skip: tf.Tensor, batch: int
    ) -> tf.data.Dataset:
        signature = (
            tf.TensorSpec([], tf.int64),
            tf.TensorSpec([None], tf.int32),
            tf.TensorSpec([None, *self._view.shape], tf.uint8),
        )
        decoded = tf.data.Dataset.from_generator(
            lambda order: self._in_order(runs, order), output_signature=signature, args=[order]
        )
        return shuffled(decoded, self._view, seed, skip).batch(batch)

    def _decoded(self, runs: Runs, order: np.ndarray) -> tf.data.Dataset:
        decode = plain_python(lambda jpeg: decode_crop(jpeg, self._view))

        @plain_python
        def decode_run(number: tf.Tensor, ids: tf.Tensor, jpegs: tf.Tensor) -> Run:
            return number, ids, tf.map_fn(decode, jpegs, fn_output_signature=tf.uint8)

        read = runs.read(tf.data.Dataset.from_tensor_slices(order))
        return read.map(decode_run, num_parallel_calls=hardware.cores())

    def _in_order(self, runs: Runs, order: np.ndarray) -> Iterator[Run]:
        service = tf.data.experimental.service
        remote = self._decoded(runs, order).apply(
            service.distribute(service.ShardingPolicy.DYNAMIC, self._address, compression=None)
        )
        arrivals: queue.Queue[Run | None] = queue.Queue(4)
        wanted = set(order.tolist())
        threading.Thread(target=_receive, args=(remote, arrivals, wanted), daemon=True).start()
        early: dict[int, Run] = {}
        try:
            for place, number in enumerate(order.tolist()):
                while number not in early and len(early) < _MOST_EARLY_RUNS:
                    try:
                        run = arrivals.get(timeout=_PATIENCE_SECONDS)
                    except queue.Empty:
                        run = None
                    if run is None:
                        wanted.clear()
                        yield from self._rest_locally(runs, order[place:], early)
                        return
                    if int(run[0]) in wanted:
                        early[int(run[0])] = run
                wanted.discard(number)
                if number in early:
                    yield early.pop(number)
                else:
                    yield from self._locally(runs, order[place : place + 1])
        finally:
            wanted.clear()

    def _rest_locally(self, runs: Runs, order: np.ndarray, early: dict[int, Run]) -> Iterator[Run]:
        missing = self._locally(runs, order[~np.isin(order, list(early))])
        for number in order.tolist():
            yield early.pop(number) if number in early else next(missing)

    def _locally(self, runs: Runs, order: np.ndarray) -> Iterator[Run]:
        if not self._warned:
            self._warned = True
            print(
                f"The data service at {self._address} did not deliver some images, so they are "
                "decoded here. Is a worker lost, or unable to read the shards?",
                file=sys.stderr,
            )
        return iter(self._decoded(runs, order))


def _receive(
    remote: tf.data.Dataset, arrivals: "queue.Queue[Run | None]", wanted: set[int]
) -> None:
    """Pass on runs, then None, for as long as any is wanted."""

    def offer(run: Run | None) -> bool:
        while wanted:
            try:
                arrivals.put(run, timeout=0.5)
                return True
            except queue.Full:
                continue
        return False

    # Reading locally either succeeds, or raises the same fault where it is reported.
    with contextlib.suppress(tf.errors.OpError):
        all(map(offer, remote))
    offer(None)
