import numpy as np
import pytest
import tensorflow as tf

from bcnet.pipeline.device import DeviceStage, Dice
from bcnet.pipeline.host import Batch

CROPS = np.random.default_rng(0).integers(1, 150, (40, 4, 20, 3), dtype=np.uint8)
BATCH = Batch(
    ids=tf.constant([*range(39), -1]),
    crops=tf.constant(CROPS),
    targets=tf.constant([[0.3, 0.7]] * 40),
    cameras=tf.zeros(40, tf.int32),
)
DICE = Dice(tf.constant([1, 2], tf.int64))


def finished(**settings):
    stage = DeviceStage(1.0, 0.0, **settings)
    return map(np.asarray, tf.function(stage.__call__, jit_compile=True)(BATCH, DICE))


def test_a_picture_shifted_right_steers_right():
    images, targets, weights = finished(mirror=True, shift=3, steering_per_column=0.01)
    shifts = ((targets[:, 0] - [0.3, -0.3] * 40) / 0.01).round().astype(int)
    assert set(shifts) == set(range(-3, 4))
    for number, (image, shift) in enumerate(zip(images, shifts, strict=True)):
        source = CROPS[number // 2][:, :: -1 if number % 2 else 1]
        padded = np.pad(source, [(0, 0), (3, 3), (0, 0)], "edge")
        assert np.array_equal(image, padded[:, 3 - shift : 23 - shift])
    assert targets[:, 1] == pytest.approx(0.7)
    assert weights.tolist() == [1] * 78 + [0] * 2


def test_lighting_scales_each_picture_and_keeps_its_label():
    images, targets, _ = finished(lighting=0.3)
    gains = (images / CROPS).reshape(40, -1)
    assert np.ptp(gains, axis=1).max() < 1e-5
    assert 0.7 <= gains.min() < 0.8 and 1.2 < gains.max() <= 1.3
    assert targets[:, 0] == pytest.approx(0.3)


def test_luck_does_not_depend_on_how_a_batch_is_split():
    pieces = [DICE._replace(piece=piece).uniform(2, 7, salt=3) for piece in range(4)]
    assert np.array_equal(np.concatenate(pieces), DICE.uniform(8, 7, salt=3))
