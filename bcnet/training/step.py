"""The compiled part of training: many steps a call, on every replica."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from bcnet.pipeline.device import DeviceStage, Dice, Finished
from bcnet.pipeline.host import Batch
from bcnet.rig import STEERING_SCALE
from bcnet.training.activation import bfloat16_bits
from bcnet.training.cluster import Cluster
from bcnet.training.forward import Forward
from bcnet.training.precision import Arithmetic


class Stepper:
    """Trains and predicts with `forward` under the cluster's strategy."""

    def __init__(
        self,
        forward: Forward,
        stage: DeviceStage,
        optimizer: keras.Optimizer,
        arithmetic: Arithmetic,
        cluster: Cluster,
        seed: int,
    ) -> None:
        self._forward, self._stage, self._optimizer = forward, stage, optimizer
        self._arithmetic, self._cluster, self._strategy = arithmetic, cluster, cluster.strategy
        self._variables = forward.model.trainable_variables
        self._seed = seed
        self.resident_crops: tf.Variable | None = None
        """The training cache, where it lives on the devices."""
        with self._strategy.scope():
            optimizer.build(self._variables)
        # XLA cannot hold the exchange between replicas, so then the update stays outside it.
        alone = self._strategy.num_replicas_in_sync == 1
        self._finish = _compiled(self._finished, not arithmetic.on_gpu)
        self._differentiate = _compiled(self.gradients, arithmetic.on_gpu and not alone)
        self.step = _compiled(self._replica_step, arithmetic.on_gpu and alone)
        self._infer = _compiled(self._replica_predict, arithmetic.on_gpu)
        self.train = tf.function(self._train, autograph=False)
        self.predict = tf.function(self._predict, autograph=False)

    def _train(
        self, batches: Any, first: tf.Tensor, end: tf.Tensor, counts: tf.Tensor, loss: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Take steps `first` up to `end`.

        Returns `loss` plus this worker's summed squared error, and the seconds spent waiting
        for input. `counts` is how many examples a full step has.
        """

        def step(number: tf.Tensor, loss: tf.Tensor, waited: tf.Tensor) -> tuple[tf.Tensor, ...]:
            with tf.control_dependencies([loss]):
                asked = tf.timestamp()
            with tf.control_dependencies([asked]):
                batch = next(batches)
            with tf.control_dependencies(tf.nest.flatten(self._local(batch))):
                waited += tf.timestamp() - asked
            errors = self._local(self._strategy.run(self.step, (batch, number, counts)))
            return number + 1, loss + tf.cast(tf.add_n(errors), tf.float64), waited

        start = (first, loss, tf.constant(0, tf.float64))
        return tf.while_loop(lambda number, *_: number < end, step, start, parallel_iterations=1)[
            1:
        ]

    def _replica_step(self, batch: Batch, number: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        replica = tf.distribute.get_replica_context()
        replicas = self._cluster.local_replicas
        seed = tf.stack(
            [
                tf.constant(self._seed, tf.int64),
                number * self._cluster.workers + self._cluster.worker,
            ]
        )
        piece = replica.replica_id_in_sync_group % replicas if replicas > 1 else 0
        error, gradients = self._differentiate(batch, seed, piece, count)
        if self._arithmetic.dtype == tf.float16 and replica.num_replicas_in_sync > 1:
            # Keras looks for overflow before summing, so tell every replica of any replica's.
            taint = tf.add_n([tf.reduce_sum(gradient * 0) for gradient in gradients])
            gradients[-1] += replica.all_reduce(tf.distribute.ReduceOp.SUM, taint)
        self._optimizer.apply(gradients, self._variables)
        return error

    def gradients(
        self, batch: Batch, seed: tf.Tensor, piece: tf.Tensor | int, count: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """One replica's summed squared error, and its part of the gradient of the mean."""
        if self.resident_crops is not None:
            batch = batch._replace(crops=tf.gather(self.resident_crops, tf.maximum(batch.ids, 0)))
        lanes = math.gcd(self._arithmetic.lanes, batch.ids.shape[0])
        pieces = map(Batch._make, zip(*(tf.split(part, lanes) for part in batch), strict=True))
        errors, gradients = zip(
            *(
                self._lane_gradients(
                    lane_batch, Dice(seed, tf.cast(piece * lanes + lane, tf.int32)), count
                )
                for lane, lane_batch in enumerate(pieces)
            ),
            strict=True,
        )
        return tf.add_n(errors), [tf.add_n(parts) for parts in zip(*gradients, strict=True)]

    def _lane_gradients(
        self, batch: Batch, dice: Dice, count: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        rows, targets, weights = self._finish(batch, dice)
        images = tf.reshape(tf.bitcast(rows, self._arithmetic.dtype), (*rows.shape[:2], -1, 3))
        unit = STEERING_SCALE[self._forward.signature.steering_unit]
        with tf.GradientTape() as tape:
            outputs = self._forward(images, self._arithmetic, dice)
            error = tf.reduce_sum(tf.reduce_mean(tf.square(outputs - targets), axis=1) * weights)
            loss = self._optimizer.scale_loss(error / (count * unit**2))
        return error, [tf.convert_to_tensor(g) for g in tape.gradient(loss, self._variables)]

    def _finished(self, batch: Batch, dice: Dice) -> Finished:
        """The images come as whole rows, or XLA would fill its vectors three values at a time."""
        arithmetic = self._arithmetic
        as_bits = arithmetic.dtype == tf.bfloat16 and not arithmetic.on_gpu
        finished = self._stage(batch, dice, tf.float32 if as_bits else arithmetic.dtype)
        # Within the stage's kernel, trimming costs no copy.
        images = self._forward.trunk.trim(finished.images, arithmetic)
        rows = tf.reshape(images, (*images.shape[:2], -1))
        return finished._replace(images=bfloat16_bits(rows) if as_bits else rows)

    def _predict(self, batches: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids and outputs of this worker's next batch, in float32 like the saved model."""
        results = self._local(self._strategy.run(self._infer, (next(batches),)))
        ids, outputs = zip(*results, strict=True)
        return tf.concat(ids, axis=0), tf.concat(outputs, axis=0)

    def _replica_predict(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        images = DeviceStage(*self._forward.levels)(batch, Dice(tf.zeros(2, tf.int64))).images
        plain = Arithmetic(on_gpu=self._arithmetic.on_gpu)
        lanes = tf.split(images, math.gcd(self._arithmetic.lanes, images.shape[0]))
        return batch.ids, tf.concat([self._forward(lane, plain) for lane in lanes], axis=0)

    def _local(self, values: Any) -> Any:
        return self._strategy.experimental_local_results(values)


def _compiled(function: Callable, with_xla: bool) -> Callable:
    return tf.function(function, jit_compile=True, autograph=False) if with_xla else function
