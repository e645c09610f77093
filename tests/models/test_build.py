import keras
import numpy as np
import pytest

from bcnet.models.build import build_model
from bcnet.models.networks import NETWORKS

PUBLISHED = {
    "nvidia": (770_619, [(38, 158), (17, 77), (7, 37), (5, 35), (3, 33)]),
    "pooled": (751_419, [(43, 158), (19, 77), (7, 36), (5, 34), (3, 32)]),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_networks_have_their_shapes(name):
    model, (parameters, shapes) = build_model(name), PUBLISHED[name]
    layers = {layer.name: layer for layer in model.layers}
    stages = [layers.get(f"pool_{n}") or layers[f"convolution_{n}"] for n in range(1, 6)]
    assert [layer.output.shape[1:3] for layer in stages] == shapes
    assert model.count_params() == parameters


def test_crop_and_normalisation_are_inside_the_model():
    model = build_model("nvidia")
    frames = np.random.default_rng(0).integers(0, 256, (2, 160, 320, 3)).astype(np.float32)
    front = keras.Model(model.input, model.get_layer("normalise").output)
    assert np.array_equal(front(frames), (frames[:, 55:135] - 128) / 128)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("size", [(120, 160), (256, 455), (720, 1280), (24, 32)])
def test_every_network_adapts_to_the_frame(name, size):
    model = build_model(name, NETWORKS[name].view(size), throttle=True)
    assert model(np.zeros((1, *size, 3), np.float32)).shape == (1, 2)
    assert model.count_params() < 5_000_000
