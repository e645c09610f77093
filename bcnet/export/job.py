"""One export, from the request to the checked file."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bcnet import rig, storage
from bcnet.export.options import LiteRTOptions

if TYPE_CHECKING:
    import keras
    import numpy as np

    from bcnet.records.data import Data
    from bcnet.records.sources import Paths


@dataclass(frozen=True, kw_only=True)
class ExportResult:
    """What was written, and how far its answers are from the Keras model's."""

    path: str
    format: str
    """`LiteRT`, `ONNX` or `SavedModel`."""
    precision: str
    """`float32`, `float16` or `int8`."""
    donkey: bool
    size: int
    """In bytes."""
    steering_unit: str
    frames: int
    """How many were compared."""
    recorded: bool
    """Whether they came from the user's data, or were generated."""
    largest_difference: tuple[float, ...]
    """For steering, then throttle if the model has it."""
    mean_difference: tuple[float, ...]

    def describe(self) -> str:
        purpose = ", for Donkey Car's tflite_linear" if self.donkey else ""
        source = "recorded" if self.recorded else "generated"
        steering = "steering in degrees" if self.steering_unit == rig.DEGREES else "steering"
        differences = zip(
            (steering, "throttle"), self.largest_difference, self.mean_difference, strict=False
        )
        return "\n".join(
            [
                f"Wrote {self.path}: {self.format}, {self.precision}, "
                f"{self.size / 1000:,.0f} kB{purpose}.",
                f"Difference from the Keras model on {self.frames} {source} frames:",
                *(
                    f"  {name}: largest {top:.2g}, mean {mean:.2g}"
                    for name, top, mean in differences
                ),
            ]
        )


def export(
    model: "storage.PathLike | keras.Model",
    output: storage.PathLike,
    *,
    data: "Paths | Data | None" = None,
    quantize: str = "none",
    donkey: bool = False,
    progress: bool = False,
) -> ExportResult:
    """Write `model` in the format that `output` names, once it has passed a check in its runtime.

    Args:
        output: A `.tflite` file, an `.onnx` file, or a folder for a SavedModel.
        data: Recordings or shards to check on, in place of generated frames. int8 needs them.
        quantize: `none`, `float16` or `int8`, for `.tflite`. Input and output stay float32.
        donkey: Make the `.tflite` file one for Donkey Car's `tflite_linear` pilot.
    """
    # Imported here so that the command can read its options without NumPy or TensorFlow.
    from bcnet.driving.pilot import Pilot, load_pilot
    from bcnet.driving.runtimes import start_runtime
    from bcnet.export import frames, target
    from bcnet.models.files import load_model
    from bcnet.records import read_data
    from bcnet.records.data import Data

    options = LiteRTOptions(quantize=quantize, donkey=donkey)
    format, path = (
        target.choose_format(output, options, has_data=data is not None),
        os.fspath(output),
    )
    with target.claim_output(output, format):
        if data is not None and not isinstance(data, Data):
            data = read_data(data, progress=progress)
        from bcnet.export import check, converters

        name = "the model"
        if isinstance(model, str | os.PathLike):
            name, model = os.fspath(model), load_model(model)
        original = dataclasses.replace(load_pilot(model), name=name)
        signature = original.signature
        if donkey:
            check.require_donkey_model(signature, name)
        calibration: Iterable[np.ndarray]
        if data is None:
            calibration, compared = (), frames.generated_frames(signature.frame_size)
        else:
            signature.require(
                data.frame_size, data.steering_unit, f"{name} on {data.parts[0].source}"
            )
            calibration, compared = frames.recorded_frames(data)

        content = converters.convert(model, format, options, calibration, name)
        exported = Pilot(*start_runtime(content, format, path), name=path)
        differences = check.compare(original, exported, compared, exact=quantize == "none")
        target.write_output(output, format, content)
    return ExportResult(
        path=path,
        format=format,
        precision="float32" if quantize == "none" else quantize,
        donkey=donkey,
        size=len(content),
        steering_unit=signature.steering_unit,
        frames=len(compared),
        recorded=data is not None,
        largest_difference=tuple(differences.max(axis=0).tolist()),
        mean_difference=tuple(differences.mean(axis=0).tolist()),
    )
