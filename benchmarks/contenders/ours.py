"""bcnet's training and its parts. Shift and lighting stay on: work that no peer is given."""

import time
from typing import Any

import numpy as np
import tensorflow as tf

import bcnet
from bcnet.pipeline.decoders import choose_decoder
from bcnet.pipeline.examples import select_examples
from bcnet.pipeline.host import Batch, HostStage, prefetched
from bcnet.pipeline.memory import automatic_cache_bytes
from bcnet.training.cluster import join_cluster
from bcnet.training.session import Session
from bcnet.training.tf_config import Membership
from benchmarks.contenders.work import BATCH, Figures, Work, drain, rate, steady_rate

_EVERY_IMAGE: dict[str, Any] = {"seed": 0, "validation_share": 0, "min_speed": 0}


def fit(recording: str, network: str, epochs: int, **settings: Any) -> Figures:
    """Counts converting, decoding, tracing and saving as well."""
    options = bcnet.TrainOptions(model=network, epochs=epochs, **_EVERY_IMAGE, **settings)
    start = time.perf_counter()
    result = bcnet.train(recording, "model.keras", options)
    seconds = time.perf_counter() - start
    return {
        "images/s": 2 * len(result.selection.training) * epochs / seconds,
        "images/s in steps": result.performance.images_per_second,
        "checkpoint %": 100 * result.performance.checkpoint_share,
    }


def input_alone(recording: str, epochs: int, cache: bool) -> Figures:
    """From shards to uint8 batches. As for the peers, the clock starts once that is described."""
    options = bcnet.DataOptions(**_EVERY_IMAGE)
    examples = select_examples(bcnet.read_data(recording, sharded=True), None, options).training
    view, room = Work(recording).view, automatic_cache_bytes() * cache
    host = HostStage(examples, view, choose_decoder(options, view), batch=BATCH, cache_bytes=room)
    to_cache = host.to_cache()
    batches = prefetched(host.epochs(tf.data.Dataset.range(1, 1 + epochs)))

    def fill_and_drain() -> None:
        if host.cached:
            host.cache.fill(to_cache).result()
        drain(batches)

    return rate(len(examples) * epochs, fill_and_drain)


def step(
    recording: str, network: str, batch: int = BATCH, strategy: bool = True, **settings: Any
) -> Figures:
    """Steps on one constant batch, with the device stage."""
    options = bcnet.TrainOptions(
        model=network, batch_size=batch, cache="off", **_EVERY_IMAGE, **settings
    )
    cluster = join_cluster(Membership(), options.worker_timeout)
    session = Session(bcnet.read_data(recording, sharded=True), None, options, cluster)
    host, stepper = session.stages.training, session.stepper
    one = Batch(
        ids=tf.range(host.batch),
        crops=tf.constant(np.random.randint(0, 255, (host.batch, *host.view.shape), np.uint8)),
        targets=tf.random.normal((host.batch, 1)),
        cameras=tf.zeros(host.batch, tf.int32),
    )
    steps = 200 if session.arithmetic.on_gpu else 8
    count, zero = tf.constant(float(batch)), tf.constant(0, tf.int64)
    if strategy:
        batches = cluster.feed(tf.data.Dataset.from_tensors(one))
        arguments = (batches, zero, zero + steps, count, tf.constant(0, tf.float64))
        return steady_rate(steps * batch, lambda: float(stepper.train(*arguments)[0]))

    @tf.function(autograph=False)
    def bare_steps() -> tf.Tensor:
        def body(number: tf.Tensor) -> tuple[tf.Tensor]:
            stepper.step(one, number, count)
            return (number + 1,)

        return tf.while_loop(lambda number: number < steps, body, (zero,), parallel_iterations=1)

    return steady_rate(steps * batch, lambda: int(bare_steps()[0]))
