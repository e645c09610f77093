import keras
import numpy as np
import pytest
import tensorflow as tf

from bcnet.training.optimizer import FusedAdam


@pytest.mark.parametrize("settings", [{}, {"weight_decay": 0.1, "use_ema": True}])
def test_fused_adam_takes_the_steps_of_keras_adam(settings):
    def trained(kind):
        random = np.random.default_rng(0)
        variables = [
            keras.Variable(random.normal(size=shape), dtype="float32") for shape in (4, (3, 5))
        ]
        optimizer = kind(keras.optimizers.schedules.CosineDecay(0.05, 30), **settings)
        for _ in range(20):
            # Down to gradients that are smaller than epsilon.
            gradients = [
                random.normal(size=v.shape) * 10.0 ** -(2 * np.arange(v.shape[-1]))
                for v in variables
            ]
            optimizer.apply([tf.constant(g, tf.float32) for g in gradients], variables)
        optimizer.finalize_variable_values(variables)
        return np.concatenate([v.numpy().ravel() for v in variables])

    np.testing.assert_allclose(trained(FusedAdam), trained(keras.optimizers.Adam), atol=1e-5)
