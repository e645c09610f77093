"""Saved models: they come back the same, and nothing in a file is ever run."""

import io
import json
import os
import zipfile

import h5py
import keras
import numpy as np
import pytest
from keras import layers

from bcnet.errors import BcnetError
from bcnet.models.files import SUFFIXES, load_model, save_model

FRAMES = np.random.default_rng(0).uniform(0, 255, (2, 8, 8, 3)).astype("float32")
WEIGHTS = "model.weights.h5"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*`lambda`")


def network(middle=None, outputs=1):
    frames = keras.Input(FRAMES.shape[1:])
    x = (middle or layers.Rescaling(1 / 128, -1))(frames)
    return keras.Model(frames, layers.Dense(outputs, name="head")(layers.Flatten()(x)))


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"my model{request.param}"


def edit_archive(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def edit_weights(path, edit):
    def edit_member(members):
        content = io.BytesIO(members[WEIGHTS])
        with h5py.File(content, "r+") as file:
            edit(file)
        members[WEIGHTS] = content.getvalue()

    if path.suffix == ".keras":
        return edit_archive(path, edit_member)
    with h5py.File(path, "r+") as file:
        edit(file)


def edit_last_layer(path, edit):
    def edit_config(holder, key):
        config = json.loads(holder[key])
        edit(config["config"]["layers"][-1])
        holder[key] = json.dumps(config)

    if path.suffix == ".keras":
        return edit_archive(path, lambda members: edit_config(members, "config.json"))
    edit_weights(path, lambda file: edit_config(file.attrs, "model_config"))


def assert_not_loaded(path, cause):
    with pytest.raises(BcnetError, match=cause) as refusal:
        load_model(path)
    assert str(refusal.value).startswith(f"{path}: ") and "\n" not in str(refusal.value)


def test_round_trip_here_remotely_and_in_plain_keras(path):
    model, remote = network(), f"ram://{path.parent.name}/{path.name}"
    save_model(model, path)
    save_model(model, remote)
    for loaded in (load_model(path), load_model(remote), keras.saving.load_model(path)):
        np.testing.assert_array_equal(loaded(FRAMES), model(FRAMES))
    assert os.listdir(path.parent) == [path.name]


def test_a_users_compiled_sequential_model_loads(path):
    convolution = layers.Conv2D(2, 3, activation="elu", kernel_regularizer="l2")
    stack = [convolution, layers.BatchNormalization(), layers.Flatten(), layers.Dense(1)]
    model = keras.Sequential([keras.Input(FRAMES.shape[1:]), *stack])
    model.compile("adam", lambda wanted, given: wanted - given)
    model.save(path)
    np.testing.assert_array_equal(load_model(path)(FRAMES), model(FRAMES))


@pytest.mark.parametrize("version", ["2.0.9", "2.2.4"])
def test_a_keras_2_sequential_model_loads(tmp_path, version):
    crop = {"name": "crop", "batch_input_shape": [None, 8, 8, 3], "cropping": [[2, 0], [0, 0]]}
    stack = [
        {"class_name": "Cropping2D", "config": crop},
        {"class_name": "Flatten", "config": {"name": "flatten"}},
        {"class_name": "Dense", "config": {"name": "sum", "units": 1, "use_bias": False}},
    ]
    config = stack if version == "2.0.9" else {"name": "old", "layers": stack}
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": config})
        file["model_weights/sum/kernel:0"] = np.ones((6 * 8 * 3, 1), "float32")
        file["model_weights"].attrs.update(layer_names=["sum"], keras_version=version)
        file["model_weights/sum"].attrs["weight_names"] = ["kernel:0"]
    sums = load_model(tmp_path / "old.h5")(FRAMES)[:, 0]
    np.testing.assert_allclose(sums, FRAMES[:, 2:].sum(axis=(1, 2, 3)), rtol=1e-5)


def test_arithmetic_and_slices_are_not_code(tmp_path):
    model = network(lambda frames: frames[:, 2:6, ...] / 255 - 0.5)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(load_model(tmp_path / "model.keras")(FRAMES), model(FRAMES))


@pytest.mark.parametrize("nested", [False, True])
def test_a_lambda_is_refused_with_advice(path, nested):
    layer = layers.Lambda(lambda x: x / 255, output_shape=FRAMES.shape[1:])
    network(keras.Sequential([layer]) if nested else layer).save(path)
    assert_not_loaded(path, "Lambda layer.*Rescaling")


def function(module, name):
    return {"class_name": "function", "module": module, "config": name, "registered_name": name}


EDITS = {
    "custom class": lambda layer: layer.update(class_name="Mine", module="planted"),
    "standard name elsewhere": lambda layer: layer.update(module="planted"),
    "layer that opens files": lambda layer: layer.update(class_name="TFSMLayer"),
    "activation": lambda layer: layer["config"].update(activation=function("planted", "run")),
    "Keras's own function": lambda layer: layer["config"].update(
        activation=function("keras.config", "enable_unsafe_deserialization")
    ),
    "activation by name": lambda layer: layer["config"].update(activation="planted.run"),
    "initializer": lambda layer: layer["config"].update(
        kernel_initializer={"class_name": "__lambda__", "config": {"value": ["", None, None]}}
    ),
}


@pytest.mark.parametrize("kind", EDITS)
def test_code_named_in_the_config_is_not_imported(path, tmp_path, monkeypatch, kind):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    save_model(network(), path)
    edit_last_layer(path, EDITS[kind])
    assert_not_loaded(path, "not a whole" if kind == "activation by name" else "could run code")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("beside_hdf5", [False, True])
def test_pickled_weights_are_not_read(tmp_path, beside_hdf5):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    def plant(members):
        content = io.BytesIO()
        np.savez(content, __root__=np.array(Planted()), **{"layers/dense": np.array(Planted())})
        members["model.weights.npz"] = content.getvalue()
        if not beside_hdf5:
            del members[WEIGHTS]

    save_model(network(), path := tmp_path / "model.keras")
    edit_archive(path, plant)
    assert_not_loaded(path, "pickles")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_weights_are_not_taken_from_other_files(path, tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["bias"] = np.ones(1, "float32")

    def point_elsewhere(file):
        bias = file.visititems(lambda n, item: n if getattr(item, "shape", 0) == (1,) else None)
        del file[bias]
        if way == "link":
            file[bias] = h5py.ExternalLink(other, "bias")
        elif way == "storage":
            file.create_dataset(bias, (1,), "float32", external=[(other, 0, 4)])
        else:
            layout = h5py.VirtualLayout((1,), "float32")
            layout[:] = h5py.VirtualSource(other, "bias", (1,))
            file.create_virtual_dataset(bias, layout)

    save_model(network(), path)
    edit_weights(path, point_elsewhere)
    assert_not_loaded(path, "link to data elsewhere")


def test_a_cut_or_foreign_file_is_refused(path):
    save_model(network(), path)
    whole = path.read_bytes()
    for content in (b"", b"<html>", whole[:100], whole[: len(whole) // 2], whole[:-1]):
        path.write_bytes(content)
        assert_not_loaded(path, "not a whole Keras model")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("holiday.jpg", "")
    assert_not_loaded(path, "not a whole Keras model")


def test_what_is_no_steering_model_is_refused(tmp_path):
    assert_not_loaded(tmp_path / "gone.keras", "no such model file")
    assert_not_loaded(f"ram://{tmp_path.name}/gone.keras", "cannot be read")
    assert_not_loaded(tmp_path, "is a folder")
    network().save_weights(tmp_path / "only.weights.h5")
    assert_not_loaded(tmp_path / "only.weights.h5", "weights but no network")
    save_model(network(outputs=10), tmp_path / "digits.keras")
    assert_not_loaded(tmp_path / "digits.keras", "not a steering model")
    with pytest.raises(BcnetError, match=r"must end in \.keras or \.h5"):
        save_model(network(), tmp_path / "model.pt")
