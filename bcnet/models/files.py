"""Saving models whole, and loading them without running anything from the file."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bcnet import storage
from bcnet.errors import BcnetError, first_line
from bcnet.models.signature import Signature

if TYPE_CHECKING:
    import keras

SUFFIXES = (".keras", ".h5")

_WEIGHTS = "model.weights.h5"
_CONTAINERS = {"Functional", "Sequential", "Model", "__keras_tensor__"}
_VALUES = {"__tuple__", "__numpy__", "__tensor__", "__slice__", "__ellipsis__"}
_POLICIES = {"DTypePolicy", "FloatDTypePolicy", "Policy"}
# Keras layers that run code, or open other files, as they load.
_UNSAFE = {
    *("TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"),
    *("StringLookup", "IntegerLookup", "TextVectorization"),
}


def require_suffix(path: storage.PathLike) -> str:
    suffix = os.path.splitext(path)[1]
    if suffix not in SUFFIXES:
        raise BcnetError(f"{path}: a model's name must end in {' or '.join(SUFFIXES)}")
    return suffix


def require_model_file(path: storage.PathLike) -> None:
    """Refuse a missing model before any runtime is imported."""
    if not storage.is_remote(path) and not os.path.exists(path):
        raise BcnetError(f"{path}: no such model file")


def serialise(model: "keras.Model", suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "model" + suffix)
        model.save(draft)
        return draft.read_bytes()


def save_model(model: "keras.Model", path: storage.PathLike) -> None:
    """Write a `.keras` or `.h5` file. A kill leaves the old file or the new one."""
    try:
        content = serialise(model, require_suffix(path))
    except (OSError, RuntimeError) as error:  # HDF5 raises either for a full disk
        raise BcnetError(
            f"{path}: cannot be drafted in {tempfile.gettempdir()}: {first_line(error)}"
        ) from None
    storage.write_whole(path, content)


def load_model(path: storage.PathLike) -> "keras.Model":
    """Load a steering model that is made of standard Keras layers."""
    require_model_file(path)
    if os.path.isdir(path):
        raise BcnetError(f"{path}: is a folder, not a {' or '.join(SUFFIXES)} file")
    try:
        return storage.read_whole(path, lambda content: _deserialise(content, os.fspath(path)))
    except OSError as error:
        raise BcnetError(f"{path}: cannot be read: {error.strerror}") from None


def _deserialise(content: bytes, place: str) -> "keras.Model":
    import h5py
    import keras

    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive and "model.weights.npz" in archive.namelist():
            raise BcnetError(
                f"{place}: its weights are NumPy files, whose pickles could run code on loading. "
                "Save it with model.save, which writes HDF5."
            )
        suffix = ".keras" if archive else ".h5"
        with h5py.File(io.BytesIO(archive.read(_WEIGHTS) if archive else content)) as weights:
            _refuse_other_files(weights, place)
            config = archive.read("config.json") if archive else weights.attrs.get("model_config")
        if config is None:
            raise BcnetError(f"{place}: holds weights but no network; save it with model.save")
        architecture = json.loads(config)
        architecture.pop("compile_config", None)
        _refuse_code(architecture, place)
        with tempfile.TemporaryDirectory() as folder:
            # Keras loads a copy of what was checked, which nobody can swap meanwhile.
            copy = Path(folder, "model" + suffix)
            copy.write_bytes(content)
            if not archive and _add_input_layer(architecture):
                with h5py.File(copy, "r+") as file:
                    file.attrs["model_config"] = json.dumps(architecture)
            model = keras.saving.load_model(copy, compile=False, safe_mode=True)
    except BcnetError:
        raise
    except Exception as error:  # Keras, h5py and zipfile raise every kind for a broken file
        raise BcnetError(f"{place}: not a whole Keras model ({first_line(error)})") from None
    Signature.of(model, place)
    return model


def _add_input_layer(architecture: Any) -> bool:
    """Keras 2 put a Sequential model's input shape on its first layer; Keras 3 misreads that."""
    if isinstance(architecture["config"], list):  # as Keras 2.0 wrote it
        architecture["config"] = {"name": "sequential", "layers": architecture["config"]}
    layers = architecture["config"]["layers"]
    if layers[0]["class_name"] == "InputLayer" or "batch_input_shape" not in layers[0]["config"]:
        return False
    shape = layers[0]["config"].pop("batch_input_shape")
    layers.insert(0, {"class_name": "InputLayer", "config": {"batch_input_shape": shape}})
    return True


def _refuse_other_files(weights: Any, place: str) -> None:
    """HDF5 can take an array from any file on this machine."""
    import h5py

    def reaches_out(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = weights[name]
        return (
            name if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual) else None
        )

    if name := weights.visititems_links(reaches_out):
        raise BcnetError(
            f"{place}: {name!r} is a link to data elsewhere, which bcnet does not follow. "
            "Save the model with model.save."
        )


def _refuse_code(architecture: Any, place: str) -> None:
    import keras

    standard = (keras.layers, keras.initializers, keras.regularizers, keras.constraints)
    for module, name in _classes(architecture):
        if name == "Lambda":
            raise BcnetError(
                f"{place}: has a Lambda layer, whose code would run on loading. Train a new model "
                "with bcnet-train or, if you trust the file, rebuild it in Keras with Rescaling "
                "and Cropping2D layers, call load_weights, and save it again."
            )
        known = (
            name in _CONTAINERS | _VALUES | _POLICIES
            or any(isinstance(getattr(library, name, None), type) for library in standard)
            or (module == "keras.src.ops.numpy" and name[:1].isupper())
        )
        if name in _UNSAFE or not known or module.partition(".")[0] != "keras":
            raise BcnetError(
                f"{place}: uses {name}, which could run code on loading. "
                "Rebuild the model from standard Keras layers."
            )


def _classes(config: Any) -> Iterator[tuple[str, str]]:
    if isinstance(config, dict):
        if "class_name" in config:
            name = config["class_name"]
            if name == "function":
                name = f"the function {config['config']}"
            yield config.get("module") or "keras", name
        config = list(config.values())
    if isinstance(config, list):
        for item in config:
            yield from _classes(item)
