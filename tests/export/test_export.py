import os
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from bcnet import rig
from bcnet.driving.pilot import load_pilot
from bcnet.errors import BcnetError
from bcnet.export import converters, export
from tests.export.conftest import SIZE, keras_answers, small_model
from tests.support import write_recording

NAMES = ["model.tflite", "model.onnx", "saved"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_tensorflow_loads_the_saved_model(exports, model, frames):
    serve = tf.saved_model.load(exports / "saved").signatures["serving_default"]
    given = serve(frames=tf.constant(frames, tf.float32))["steering"]
    np.testing.assert_allclose(given, keras_answers(model, frames), atol=1e-5)


def test_donkey_file_takes_and_gives_what_donkey_car_does(exports, model, frames):
    interpreter = Interpreter(model_path=str(exports / "donkey.tflite"))
    names = interpreter.get_signature_list()["serving_default"]
    assert interpreter.get_input_details()[0]["name"] == "serving_default_img_in:0"
    answers = interpreter.get_signature_runner()(img_in=(frames[:1] / 255).astype("float32"))
    steering, throttle = (answers[name][0][0] for name in names["outputs"])
    np.testing.assert_allclose([steering, throttle], keras_answers(model, frames)[0], atol=1e-5)
    assert steering < 0 < throttle


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({}, "--throttle"), ({"throttle": True, "steering_unit": rig.DEGREES}, "degrees")],
)
def test_donkey_car_needs_throttle_and_normalised_steering(tmp_path, settings, cause):
    with pytest.raises(BcnetError, match=cause):
        export(small_model(**settings), tmp_path / "car.tflite", donkey=True)


@pytest.mark.parametrize("name", NAMES)
def test_degrees_survive_and_converters_are_silent(tmp_path, frames, name, capsys):
    model = small_model("pooled", steering_unit=rig.DEGREES)
    assert "degrees" in export(model, tmp_path / name).describe()
    assert capsys.readouterr() == ("", "")
    pilot = load_pilot(tmp_path / name)
    assert pilot.signature.steering_unit == rig.DEGREES
    np.testing.assert_allclose(pilot.predict(frames), keras_answers(model, frames), atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_users_own_standard_layers(tmp_path, frames, name):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((*SIZE, 3)),
            layers.Resizing(30, 40),
            layers.Rescaling(1 / 255),
            layers.SeparableConv2D(4, 3, activation="elu"),
            layers.BatchNormalization(),
            layers.GlobalAveragePooling2D(),
            layers.Dense(1, activation="tanh"),
        ]
    )
    export(model, tmp_path / name)
    given = load_pilot(tmp_path / name).predict(frames)
    np.testing.assert_allclose(given, keras_answers(model, frames), atol=1e-4)


@pytest.mark.parametrize(
    ("quantize", "donkey", "share"),
    [("float16", False, 0.6), ("int8", False, 0.4), ("int8", True, 0.4)],
)
def test_quantized_files_are_smaller_and_report_their_difference(
    tmp_path, exports, model, recording, quantize, donkey, share
):
    output = tmp_path / "small.tflite"
    result = export(model, output, data=[recording], quantize=quantize, donkey=donkey)
    assert result.size == output.stat().st_size < share * (exports / "model.tflite").stat().st_size
    interpreter = Interpreter(model_path=str(output))
    ends = interpreter.get_input_details() + interpreter.get_output_details()
    assert {tensor["dtype"] for tensor in ends} == {np.float32}

    images = sorted(recording.glob("IMG/center*"))
    held_out = np.stack([Image.open(path) for path in images[::5]])
    differences = abs(load_pilot(output).predict(held_out) - keras_answers(model, held_out))
    assert 0 < differences.max() < 0.02
    np.testing.assert_allclose(result.largest_difference, differences.max(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_wrong_conversion_replaces_nothing(tmp_path, exports, name, monkeypatch):
    folder = shutil.copytree(exports, tmp_path / "copy")
    before = contents(folder)
    nearly = small_model(throttle=True)
    nearly.get_layer("steering").bias.assign([-0.3, 0.6003])
    stale = before[folder / name / "saved_model.pb" if name == "saved" else folder / name]
    monkeypatch.setattr(converters, "convert", lambda *arguments: stale)
    with pytest.raises(BcnetError, match=r"not written.*0\.0003"):
        export(nearly, folder / name)
    assert contents(folder) == before


def test_a_saved_model_is_replaced_in_one_step(tmp_path, model, frames, monkeypatch):
    folder = tmp_path / "saved"
    small_model().export(folder, verbose=False)
    (folder / "notes.txt").write_text("mine")
    before, replace = contents(folder), os.replace

    def interrupted(source, destination):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(model, folder)
    assert contents(folder) == before

    monkeypatch.setattr(os, "replace", replace)
    export(model, folder)
    serve = tf.saved_model.load(folder).signatures["serving_default"]
    given = serve(frames=tf.constant(frames, tf.float32))["steering"]
    np.testing.assert_allclose(given, keras_answers(model, frames), atol=1e-5)
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_diverged_model_is_refused_and_leaves_no_folder(tmp_path):
    model = small_model()
    model.get_layer("steering").bias.assign([np.nan])
    with pytest.raises(BcnetError, match="not a number"):
        export(model, tmp_path / "saved")
    assert not list(tmp_path.iterdir())


def test_data_from_another_camera_is_refused(tmp_path, model):
    other = write_recording(tmp_path / "other", rows=3)
    with pytest.raises(BcnetError, match=r"other.*the model takes"):
        export(model, tmp_path / "model.onnx", data=[other])
