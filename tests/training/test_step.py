import keras
import numpy as np
import pytest
import tensorflow as tf

from bcnet.models.build import build_model
from bcnet.models.networks import NETWORKS
from bcnet.pipeline.device import DeviceStage
from bcnet.pipeline.host import Batch
from bcnet.training.cluster import Cluster
from bcnet.training.forward import Forward
from bcnet.training.precision import Arithmetic
from bcnet.training.step import Stepper

VIEW = NETWORKS["compact"].view((60, 80))
RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.integers(0, 256, (8, 60, 80, 3), dtype=np.uint8)
STEERING = RANDOM.uniform(-1, 1, (8, 1)).astype(np.float32)
BATCH = Batch(np.int32([0, 1, 2, 3, 4, 5, -1, -1]), FRAMES[:, 20:], STEERING, np.zeros(8, np.int32))


def three_steps(arithmetic, optimizer, dropout=0.0, **augmentation):
    forward = Forward(build_model("compact", VIEW, dropout=dropout, seed=0))
    cluster = Cluster(tf.distribute.OneDeviceStrategy("CPU:0"))
    stage = DeviceStage(*forward.levels, **augmentation)
    stepper = Stepper(forward, stage, optimizer, arithmetic, cluster, seed=0)
    batches = cluster.feed(tf.data.Dataset.from_tensors(BATCH))
    first, end = tf.constant([0, 3], tf.int64)
    error, _ = stepper.train(batches, first, end, tf.constant(6.0), tf.constant(0, tf.float64))
    return float(error), forward.model.get_weights()


def assert_close(ours, theirs):
    assert ours[0] == pytest.approx(theirs[0], rel=1e-4)
    for mine, other in zip(ours[1], theirs[1], strict=True):
        np.testing.assert_allclose(mine, other, atol=2e-5)


@pytest.mark.parametrize(
    "arithmetic",
    [Arithmetic(), Arithmetic(block=(1, 2), lanes=2), Arithmetic(on_gpu=True)],
    ids=["plain", "blocked in lanes", "compiled by XLA, as for a GPU"],
)
def test_steps_are_those_of_plain_keras_and_ignore_padding(arithmetic):
    model = build_model("compact", VIEW, dropout=0, seed=0)
    model.compile(keras.optimizers.SGD(0.05), "mse")
    losses = []
    for _ in range(3):
        model.reset_metrics()
        losses.append(model.train_on_batch(FRAMES[:6], STEERING[:6]))
    ours = three_steps(arithmetic, keras.optimizers.SGD(0.05))
    assert_close(ours, (6 * sum(losses), model.get_weights()))


@pytest.mark.parametrize(
    ("arithmetic", "dropout"),
    [(Arithmetic(lanes=4), 0.3), (Arithmetic(on_gpu=True), 0)],  # XLA draws other dropout masks
)
def test_lanes_and_xla_keep_the_same_augmentation(arithmetic, dropout):
    luck = {"dropout": dropout, "mirror": True, "shift": 5, "lighting": 0.3}
    ours, plain = (
        three_steps(form, keras.optimizers.SGD(0.02), **luck) for form in (arithmetic, Arithmetic())
    )
    assert_close(ours, plain)


def test_the_scaled_float16_step_compiles_under_xla_and_learns():
    def moved(arithmetic, optimizer):
        start = build_model("compact", VIEW, seed=0).get_weights()[0]
        return three_steps(arithmetic, optimizer)[1][0] - start

    scaled = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.05), initial_scale=1024.0)
    half = moved(Arithmetic("mixed_float16", on_gpu=True), scaled)
    full = moved(Arithmetic(), keras.optimizers.SGD(0.05))
    assert np.linalg.norm(half - full) < 0.25 * np.linalg.norm(full)
