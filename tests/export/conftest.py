import keras
import numpy as np
import pytest

from bcnet.export import export
from bcnet.models.build import build_model
from bcnet.models.files import save_model
from bcnet.models.networks import NETWORKS
from tests.support import write_recording

SIZE = (60, 80)


def small_model(name="compact", **settings):
    return build_model(name, NETWORKS[name].view(SIZE), seed=1, **settings)


def keras_answers(model, frames):
    return keras.ops.convert_to_numpy(model(frames.astype("float32")))


@pytest.fixture(scope="session")
def frames():
    """More than one batch."""
    return np.random.default_rng(7).integers(0, 256, (35, *SIZE, 3), dtype=np.uint8)


@pytest.fixture(scope="session")
def model():
    """Steering and throttle lie far apart, so that a swap shows."""
    model = small_model(throttle=True)
    model.get_layer("steering").bias.assign([-0.3, 0.6])
    return model


@pytest.fixture(scope="session")
def exports(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    save_model(model, folder / "model.keras")
    for name in ("model.tflite", "model.onnx", "saved"):
        export(model, folder / name)
    export(model, folder / "donkey.tflite", donkey=True)
    return folder


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("recording"), rows=20, size=SIZE)
