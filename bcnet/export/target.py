"""Where an export goes, and all that can be refused before TensorFlow is imported."""

import contextlib
import os
from collections.abc import Iterator

from bcnet import storage
from bcnet.driving import runtimes
from bcnet.driving.runtimes import LITERT, ONNX, SAVED_MODEL
from bcnet.errors import BcnetError
from bcnet.export.options import LiteRTOptions

_PACKAGES = {LITERT: ["ai_edge_litert"], ONNX: ["tf2onnx", "onnx", "onnxruntime"], SAVED_MODEL: []}


def choose_format(output: storage.PathLike, options: LiteRTOptions, *, has_data: bool) -> str:
    """The format that `output` names, provided that it can be made as asked."""
    format = runtimes.export_format(output) or _new_saved_model(output)
    if format != LITERT and options != LiteRTOptions():
        flag = "--donkey" if options.donkey else "--quantize"
        raise BcnetError(f"{output}: {flag} is for .tflite files only")
    if options.quantize == "int8" and not has_data:
        raise BcnetError(f"{output}: int8 is calibrated on real frames; give a recording with -i")
    runtimes.require_packages(output, *_PACKAGES[format])
    return format


def _new_saved_model(folder: storage.PathLike) -> str:
    if not os.fspath(folder) or (os.path.splitext(folder)[1] and not os.path.isdir(folder)):
        raise BcnetError(
            f"{folder}: an export's name must end in .tflite or .onnx, "
            "or for a SavedModel folder in no suffix or in /"
        )
    # A killed export leaves only hidden files.
    if any(not name.startswith(".") for name in storage.list_folder(folder)):
        raise BcnetError(f"{folder}: is a folder that holds other files, and no SavedModel")
    return SAVED_MODEL


@contextlib.contextmanager
def claim_output(output: storage.PathLike, format: str) -> Iterator[None]:
    """As `storage.claim`. A SavedModel's new folder stays only if it was filled."""
    is_new_folder = format == SAVED_MODEL and not storage.exists(output)
    try:
        with storage.claim(runtimes.export_file(output, format)):
            yield
    finally:
        if is_new_folder:
            with contextlib.suppress(OSError):
                os.rmdir(output)


def write_output(output: storage.PathLike, format: str, content: bytes) -> None:
    storage.write_whole(runtimes.export_file(output, format), content)
    if format == SAVED_MODEL:
        # It would identify the model that was replaced.
        storage.remove(os.path.join(output, "fingerprint.pb"))
