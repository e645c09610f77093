import keras
import numpy as np
import pytest

from bcnet.driving.pilot import load_pilot
from bcnet.driving.saliency import Saliency
from bcnet.driving.video import open_video
from bcnet.errors import BcnetError
from tests.driving.support import constant_pilot, play

FRAME = np.full((160, 320, 3), 100, np.uint8)


def saliency_of_patch(weight):
    """A network whose steering reads one patch, and whose throttle reads another."""
    layers = keras.Input(FRAME.shape), keras.layers.Flatten(), keras.layers.Dense(2)
    model, kernel = keras.Sequential(layers), np.zeros((*FRAME.shape, 2), np.float32)
    kernel[60:90, 200:240, :, 0], kernel[60:90, 20:60, :, 1] = weight, 1
    layers[-1].kernel.assign(kernel.reshape(-1, 2))
    return Saliency(load_pilot(model))


def test_finds_the_pixels_that_steer_and_paints_them_on_the_video(tmp_path):
    saliency = saliency_of_patch(-0.01)
    rows, columns = np.nonzero(saliency.map(FRAME) > 0.5)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx(
        (60, 89, 200, 239), abs=1
    )
    with open_video(tmp_path / "v.mp4", FRAME.shape[:2], saliency.overlay) as video:
        video.add(FRAME, 0, 0)
    (filmed,), _ = play(tmp_path / "v.mp4")
    assert filmed[75, 220].tolist() == pytest.approx([255, 0, 200], abs=12)
    assert filmed[75, 40].tolist() == pytest.approx([75] * 3, abs=6)


def test_a_network_that_ignores_the_frame_lights_nothing():
    assert not saliency_of_patch(0).map(FRAME).any()


def test_an_export_is_refused():
    with pytest.raises(BcnetError, match="no gradients"):
        Saliency(constant_pilot(0))


def test_a_layer_without_gradients_is_refused():
    layers = keras.layers.Resizing(2, 2, "area"), keras.layers.Flatten(), keras.layers.Dense(1)
    pilot = load_pilot(keras.Sequential([keras.Input(FRAME.shape), *layers]))
    with pytest.raises(BcnetError, match="one of its layers"):
        Saliency(pilot)
