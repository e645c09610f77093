"""Keras's optimisers, set up for a run."""

from typing import Any

import keras
import tensorflow as tf

from bcnet.options import TrainOptions
from bcnet.training.precision import Arithmetic


class FusedAdam(keras.optimizers.Adam):
    """Adam with one operation for each variable, which is quicker to trace and to run."""

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


_OPTIMIZERS = {"adam": FusedAdam, "adamw": keras.optimizers.AdamW, "lamb": keras.optimizers.Lamb}


def make_optimizer(options: TrainOptions, steps: int, arithmetic: Arithmetic) -> keras.Optimizer:
    rate: Any = options.learning_rate
    if options.schedule == "cosine":
        rate = keras.optimizers.schedules.CosineDecay(rate, steps)
    decay = {} if options.weight_decay is None else {"weight_decay": options.weight_decay}
    kind = _OPTIMIZERS[options.optimizer]
    # The average forgets over a tenth of the run, so that a short run's start is not in it.
    momentum = min(0.999, max(0.0, 1 - 10 / steps))
    optimizer = kind(rate, use_ema=options.weight_averaging, ema_momentum=momentum, **decay)
    if arithmetic.dtype == tf.float16:
        return keras.optimizers.LossScaleOptimizer(optimizer)
    return optimizer
