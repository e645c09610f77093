"""Reading and decoding on other machines, through the tf.data service.

The service delivers runs in any order, and loses those that a dying worker held. They are put
back in order here, and a lost one is decoded locally, so an epoch is the same as without it.
"""

import contextlib
import math
import queue
import sys
import threading
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from bcnet import ports
from bcnet.errors import BcnetError
from bcnet.pipeline.decoders import plain_python, shuffled, through_raw_op
from bcnet.pipeline.host import untuned
from bcnet.pipeline.runs import RECORDS_PER_RUN, Runs, decode_crops
from bcnet.rig import CAMERAS
from bcnet.view import View

# A run is given up when the service is silent this long, or later ones fill this many bytes.
_PATIENCE_SECONDS = 10.0
_MOST_EARLY_BYTES = 2**30
# What a worker holds at a time. More would leave runs waiting there while later ones pile up here.
_RUNS_AT_ONCE = 8
_TICK_SECONDS = 0.2

Run = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class ServiceDecoder:
    def __init__(self, address: str, view: View) -> None:
        self._address, self._view = address.removeprefix("grpc://"), view
        self._warned = False
        self._stalled: threading.Thread | None = None
        # TensorFlow would retry in silence for an hour.
        if not ports.answers(self._address):
            raise BcnetError(
                f"{address}: no data service answers there. Start `bcnet-service dispatcher`."
            )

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
        decoded = decoded.map(plain_python(lambda _, ids, crops: (ids, crops)))
        return shuffled(decoded, self._view, seed, skip).batch(batch)

    def _decoded(self, runs: Runs, order: np.ndarray) -> tf.data.Dataset:
        @plain_python
        def decode_run(number: tf.Tensor) -> Run:
            ids, jpegs = runs.read_run(number).get_single_element()
            return number, ids, decode_crops(jpegs, self._view)

        numbers = tf.data.Dataset.from_tensor_slices(order)
        return numbers.map(decode_run, num_parallel_calls=_RUNS_AT_ONCE).with_options(untuned())

    def _in_order(self, runs: Runs, order: np.ndarray) -> Iterator[Run]:
        if self._stalled and self._stalled.is_alive():  # the service has not spoken since
            yield from self._locally(runs, order)
            return
        arrivals: queue.Queue[Run | None] = queue.Queue(4)
        wanted = set(order.tolist())
        receiver = threading.Thread(
            target=self._receive, args=(self._decoded(runs, order), arrivals, wanted), daemon=True
        )
        receiver.start()
        run_bytes = RECORDS_PER_RUN * len(CAMERAS) * math.prod(self._view.shape)
        early: dict[int, Run] = {}
        try:
            for place, number in enumerate(order.tolist()):
                while number not in early and len(early) * run_bytes < _MOST_EARLY_BYTES:
                    try:
                        run = arrivals.get(timeout=_PATIENCE_SECONDS)
                    except queue.Empty:
                        run, self._stalled = None, receiver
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
        self, decoded: tf.data.Dataset, arrivals: "queue.Queue[Run | None]", wanted: set[int]
    ) -> None:
        """Pass on runs while any is wanted, and None on a fault.

        This has its own thread, as calls to a dispatcher that is gone do not return.
        """

        def offer(run: Run | None) -> None:
            while wanted:
                with contextlib.suppress(queue.Full):
                    return arrivals.put(run, timeout=_TICK_SECONDS)

        service, heard = tf.data.experimental.service, False
        try:
            remote = decoded.apply(
                service.distribute(service.ShardingPolicy.DYNAMIC, self._address, compression=None)
            )
            for run in _with_ticks(remote):
                if run[0] >= 0:
                    heard = True
                    offer(run)
                # Until it has heard anything, it stays to learn when the service is back.
                if heard and not wanted:
                    return
        except tf.errors.OpError:
            offer(None)  # reading locally succeeds, or raises the same fault where it is reported


def _with_ticks(remote: tf.data.Dataset) -> tf.data.Dataset:
    """Mix in empty runs numbered -1, so that a reader can always leave.

    The service never forgets a dead worker, and from then on no pass over it comes to an end.
    """
    pixels = tf.zeros((0, *remote.element_spec[2].shape[1:]), tf.uint8)
    empty = tf.data.Dataset.from_tensors((tf.constant(-1, tf.int64), tf.zeros(0, tf.int32), pixels))
    pause = int(_TICK_SECONDS * 1e6)
    both = [
        remote,
        through_raw_op(tf.raw_ops.SleepDataset, empty.repeat(), sleep_microseconds=pause),
    ]
    mixed = tf.data.Dataset.from_tensor_slices(both).interleave(
        plain_python(lambda source: source), 2, num_parallel_calls=2, deterministic=False
    )
    return mixed.with_options(untuned())
