"""Faster never means different: every fast form against plain Keras."""

from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

from bcnet.errors import BcnetError
from bcnet.models.build import build_model
from bcnet.models.networks import NETWORKS
from bcnet.pipeline.device import Dice
from bcnet.training import kernel_gradient
from bcnet.training.forward import Forward
from bcnet.training.precision import Arithmetic, arithmetic_for


def outputs_and_gradients(model, function):
    @tf.function(autograph=False)  # a graph, where oneDNN fuses as it does in training
    def run():
        with tf.GradientTape() as tape:
            outputs = function()
            loss = tf.reduce_sum(tf.square(outputs - 1))
        return [outputs, *tape.gradient(loss, model.trainable_variables)]

    return run()


def assert_same_as_keras(model, arithmetics, tolerance, count=2):
    random = np.random.default_rng(0)
    model.set_weights([w + random.normal(0, 0.01, w.shape) for w in model.get_weights()])
    frames = random.integers(0, 256, (count, *model.input_shape[1:])).astype(np.float32)
    forward = Forward(model)
    view, (scale, offset) = forward.view, forward.levels
    crops = tf.constant(
        frames[:, view.top : view.bottom : view.stride, :: view.stride] * scale + offset
    )
    plain = outputs_and_gradients(model, lambda: model(frames))
    for arithmetic in arithmetics:
        fast = outputs_and_gradients(model, lambda how=arithmetic: forward(crops, how))
        assert fast[0].dtype == tf.float32
        for ours, theirs in zip(fast, plain, strict=True):
            error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
            assert error < tolerance, (arithmetic, theirs.shape)


def assert_same_in_lanes(name, shape, precision, tolerance):
    model = build_model(name, seed=0)
    forward, crops = Forward(model), np.random.default_rng(0).uniform(-1, 1, shape).astype("f4")
    whole, lane = (
        outputs_and_gradients(model, lambda how=how: forward(crops, how))
        for how in (Arithmetic(precision, (1, 2), lanes=lanes) for lanes in (1, 2))
    )
    for ours, theirs in zip(lane, whole, strict=True):
        assert np.linalg.norm(ours - theirs) < tolerance * np.linalg.norm(theirs)


@pytest.mark.parametrize("size", [(160, 320), (120, 160), (75, 131)])
@pytest.mark.parametrize("name", NETWORKS)
def test_blocked_forms_give_the_plain_outputs_and_gradients(name, size):
    forms = [Arithmetic(block=block) for block in ((1, 1), (1, 2), (2, 2))]
    model = build_model(name, NETWORKS[name].view(size), seed=0)
    assert_same_as_keras(model, [*forms, Arithmetic(on_gpu=True)], 2e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_mixed_precision_only_rounds(name):
    forms = [Arithmetic("mixed_bfloat16", block) for block in ((1, 2), (2, 2))]
    assert_same_as_keras(build_model(name, seed=0), [*forms, Arithmetic("mixed_float16")], 0.35)


def test_a_large_lane_is_the_same_in_pieces():
    assert_same_as_keras(build_model(seed=0), [Arithmetic(block=(1, 2), lanes=2)], 2e-3, count=16)


def test_a_pooled_lane_in_pieces_is_the_same_as_whole():
    assert_same_in_lanes("pooled", (16, 90, 320, 3), "float32", 1e-4)
    assert_same_in_lanes("pooled", (16, 90, 320, 3), "mixed_bfloat16", 0.01)


def test_the_kernel_gradient_as_a_convolution_only_rounds_otherwise(monkeypatch):
    spy = mock.Mock(wraps=kernel_gradient.as_convolution)
    monkeypatch.setattr(kernel_gradient, "as_convolution", spy)
    assert_same_in_lanes("nvidia", (32, 80, 320, 3), "mixed_bfloat16", 0.01)
    assert spy.call_count == 7  # the second layer's four pieces, and the last three layers


def test_karatsubas_trick_rounds_little_more_than_the_plain_form():
    model = build_model("pooled", seed=0)
    crops = np.random.default_rng(0).uniform(-1, 1, (2, 90, 320, 3)).astype(np.float32)
    trunk = Forward(model).trunk
    exact = trunk(crops, Arithmetic())

    def error(block):
        rounded = tf.cast(trunk(crops, Arithmetic("mixed_bfloat16", block)), tf.float32)
        return np.linalg.norm(rounded - exact) / np.linalg.norm(exact)

    assert error((1, 2)) < 1.5 * error((2, 2)) < 0.02  # matrix units get the plain form


@pytest.mark.parametrize("seed", range(6))
def test_any_chain_of_convolutions_and_poolings_is_the_same(seed):
    random, layers = np.random.default_rng(seed), keras.layers
    keras.utils.set_random_seed(seed)
    chain = [keras.Input((*random.integers(90, 110, 2).tolist(), 3)), layers.Rescaling(1 / 128, -1)]
    for _ in range(2):
        size, strides = random.integers(2, 8, 2).tolist(), random.choice([1, 1, 2], 2).tolist()
        filters, activation = (
            int(random.choice([8, 16, 24])),
            random.choice(["relu", "relu", "linear"]),
        )
        chain.append(layers.Conv2D(filters, size, strides, activation=str(activation)))
        if window := int(random.choice([0, 2, 2, 3])):
            chain.append(layers.MaxPooling2D(window, 2))
    model = keras.Sequential([*chain, layers.Flatten(), layers.Dense(1)])
    assert_same_as_keras(model, [Arithmetic(block=block) for block in ((1, 2), (2, 2))], 2e-3)


def test_a_model_of_other_layers_is_the_same_too():
    layers = keras.layers
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((30, 40, 3)),
            layers.Rescaling(1 / 255, -0.5),
            layers.Cropping2D(((5, 3), (2, 2))),
            layers.Conv2D(8, 3, activation="elu"),
            layers.BatchNormalization(),
            layers.Conv2D(8, 3, use_bias=True),
            layers.AveragePooling2D(2),
            layers.Flatten(),
            layers.Dense(1, activation="tanh"),
        ]
    )
    assert_same_as_keras(model, [Arithmetic(block=(2, 2))], 1e-3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    layers = [keras.layers.Flatten(), keras.layers.Dropout(0.25), keras.layers.Dense(2)]
    model = keras.Sequential([keras.Input((50, 50, 3)), *layers])
    model.set_weights([np.stack([np.full(7500, 1 / 7500), np.eye(1, 7500)[0]], 1), np.zeros(2)])
    dice = Dice(tf.constant([0, 0], tf.int64))
    means, firsts = Forward(model)(tf.ones((400, 50, 50, 3)), Arithmetic(), dice).numpy().T
    assert means == pytest.approx(1, abs=0.04)
    assert np.mean(firsts == 0) == pytest.approx(0.25, abs=0.06)


def test_a_branching_model_is_refused():
    frames = keras.Input((8, 8, 3))
    flat = keras.layers.Flatten()(frames)
    both = keras.layers.Add()([keras.layers.Dense(1)(flat), keras.layers.Dense(1)(flat)])
    with pytest.raises(BcnetError, match="one chain"):
        Forward(keras.Model(frames, both))


@pytest.mark.parametrize(
    ("network", "gpu", "units", "expected"),
    [
        ("nvidia", None, None, Arithmetic("float32")),
        ("nvidia", None, "avx512", Arithmetic("mixed_bfloat16", (1, 2))),
        ("pooled", None, "amx", Arithmetic("mixed_bfloat16", (2, 2))),
        ("compact", None, "amx", Arithmetic("float32")),
        ("nvidia", (6, 1), "amx", Arithmetic("float32", on_gpu=True)),
        ("nvidia", (7, 5), None, Arithmetic("mixed_float16", on_gpu=True)),
        ("compact", (9, 0), None, Arithmetic("mixed_bfloat16", on_gpu=True)),
    ],
)
def test_the_rule_for_automatic_precision(network, gpu, units, expected):
    size = Forward(build_model(network)).multiply_adds
    assert arithmetic_for("auto", size, gpu, units) == expected
