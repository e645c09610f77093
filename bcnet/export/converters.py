"""A Keras model to the bytes of each format."""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from bcnet.driving import runtimes
from bcnet.errors import BcnetError, first_line
from bcnet.export.options import LiteRTOptions
from bcnet.models.signature import Signature

_ONNX_OPSET = 17


@dataclass(frozen=True)
class _Endpoint:
    """The model with its input and outputs named as `runtimes` reads them."""

    call: Callable[[tf.Tensor], dict[str, tf.Tensor]]
    input: tf.TensorSpec
    pixel_scale: float

    def function(self) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        return tf.function(self.call, input_signature=[self.input], autograph=False)


def convert(
    model: keras.Model,
    format: str,
    options: LiteRTOptions,
    calibration: Iterable[np.ndarray],
    place: str,
) -> bytes:
    endpoint = _endpoint(model, options.donkey)
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            if format == runtimes.LITERT:
                return _to_litert(model, endpoint, options, calibration)
            return _to_onnx(endpoint) if format == runtimes.ONNX else _to_saved_model(endpoint)
    except (BcnetError, OSError):
        raise
    except Exception as error:  # converters raise every kind for a layer that they lack
        cause = first_line(error)
        raise BcnetError(f"{place}: cannot be converted to {format} ({cause})") from None


def _endpoint(model: keras.Model, donkey: bool) -> _Endpoint:
    signature = Signature.of(model)
    shape = (None, *signature.frame_size, 3)

    def answer(frames: tf.Tensor) -> tf.Tensor:
        return tf.cast(model(frames, training=False), tf.float32)

    def as_bcnet(frames: tf.Tensor) -> dict[str, tf.Tensor]:
        return {runtimes.OUTPUT_OF_UNIT[signature.steering_unit]: answer(frames)}

    def as_donkey(frames: tf.Tensor) -> dict[str, tf.Tensor]:
        columns = tf.split(answer(frames * (1 / runtimes.DONKEY_PIXEL_SCALE)), 2, axis=1)
        return dict(zip(runtimes.DONKEY_OUTPUTS, columns, strict=True))

    if donkey:
        frames = tf.TensorSpec(shape, name=runtimes.DONKEY_INPUT)
        return _Endpoint(as_donkey, frames, runtimes.DONKEY_PIXEL_SCALE)
    return _Endpoint(as_bcnet, tf.TensorSpec(shape, name=runtimes.INPUT), 1.0)


def _to_litert(
    model: keras.Model,
    endpoint: _Endpoint,
    options: LiteRTOptions,
    calibration: Iterable[np.ndarray],
) -> bytes:
    # Going through a SavedModel keeps the endpoint's names.
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(runtimes.ENDPOINT, endpoint.call, [endpoint.input])
    with tempfile.TemporaryDirectory() as folder:
        archive.write_out(folder, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if options.quantize != "none":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if options.quantize == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if options.quantize == "int8":
            converter.representative_dataset = lambda: (
                [frame[None] * np.float32(endpoint.pixel_scale)] for frame in calibration
            )
        return bytes(converter.convert())


def _to_onnx(endpoint: _Endpoint) -> bytes:
    import tf2onnx

    graph, _ = tf2onnx.convert.from_function(
        endpoint.function(), [endpoint.input], opset=_ONNX_OPSET
    )
    return bytes(graph.SerializeToString())


def _to_saved_model(endpoint: _Endpoint) -> bytes:
    """With the weights as constants, the model is one file that needs no restoring step."""
    traced = endpoint.function().get_concrete_function()  # type: ignore[attr-defined]
    frozen = convert_variables_to_constants_v2(traced)
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default():
        frames, answers = tf.graph_util.import_graph_def(
            frozen.graph.as_graph_def(add_shapes=True),
            return_elements=[frozen.inputs[0].name, frozen.outputs[0].name],
            name="",
        )
        (output_name,) = traced.structured_outputs
        with tf.compat.v1.Session() as session:
            tf.compat.v1.saved_model.simple_save(
                session, folder, {endpoint.input.name: frames}, {output_name: answers}
            )
        return Path(folder, runtimes.GRAPH_FILE).read_bytes()
