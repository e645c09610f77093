"""Running exported models, each in its own runtime. Only a SavedModel needs TensorFlow.

An export's input and output names say what it takes and gives, as they survive every converter.
"""

import importlib.util
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bcnet import rig, storage
from bcnet.errors import BcnetError, first_line
from bcnet.models.signature import DEGREES_LAYER, Signature

Runtime = tuple[Signature, Callable[[np.ndarray], np.ndarray]]

LITERT, ONNX, SAVED_MODEL = "LiteRT", "ONNX", "SavedModel"
FORMAT_OF_SUFFIX = {".tflite": LITERT, ".onnx": ONNX}
GRAPH_FILE, ENDPOINT = "saved_model.pb", "serving_default"

INPUT = "frames"
OUTPUT_OF_UNIT = {rig.NORMALISED: "steering", rig.DEGREES: DEGREES_LAYER}
# Donkey Car gives pixels from 0 to 1, and reads steering, then throttle.
DONKEY_INPUT, DONKEY_OUTPUTS, DONKEY_PIXEL_SCALE = "img_in", ("n_outputs0", "n_outputs1"), 1 / 255

# What Keras's standard layers compute with. None reaches a file, a socket or Python.
_MATHS_OPERATIONS = {
    *("Placeholder", "Const", "Identity", "NoOp", "Cast", "Shape", "Fill", "BroadcastTo"),
    *("Reshape", "Squeeze", "ExpandDims", "Transpose", "Pack", "Unpack", "ConcatV2", "Tile"),
    *("StridedSlice", "Slice", "Split", "SplitV", "GatherV2", "Pad", "PadV2", "MirrorPad"),
    *("Add", "AddV2", "AddN", "Sub", "Mul", "RealDiv", "Neg", "Abs", "Pow", "Square", "Sqrt"),
    *("Rsqrt", "Exp", "Log", "Atan", "Erf", "Erfc", "Maximum", "Minimum", "SquaredDifference"),
    *("Mean", "Sum", "Prod", "Max", "Min", "Greater", "Less", "SelectV2", "StopGradient"),
    *("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Tanh", "Sigmoid", "Softmax", "Softplus"),
    *("Softsign", "MatMul", "BatchMatMulV2", "Einsum", "BiasAdd", "FusedBatchNormV3"),
    *("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "SpaceToBatchND", "BatchToSpaceND"),
    *("ResizeBilinear", "ResizeNearestNeighbor"),
}


def export_format(path: storage.PathLike) -> str | None:
    """The format of the export at `path`, or None for anything else, such as a Keras file."""
    if suffixed := FORMAT_OF_SUFFIX.get(os.path.splitext(path)[1].lower()):
        return suffixed
    return SAVED_MODEL if storage.exists(os.path.join(path, GRAPH_FILE)) else None


def needs_tensorflow(path: storage.PathLike) -> bool:
    return export_format(path) not in (LITERT, ONNX)


def export_file(path: storage.PathLike, format: str) -> str:
    """The one file that holds the whole export."""
    return os.path.join(path, GRAPH_FILE) if format == SAVED_MODEL else os.fspath(path)


def require_packages(place: storage.PathLike, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise BcnetError(
            f"{place}: needs {' and '.join(missing)}; "
            'run pip install ".[export]" in the folder of bcnet'
        )


def load_runtime(path: storage.PathLike, format: str) -> Runtime:
    return storage.read_whole(
        export_file(path, format), lambda content: start_runtime(content, format, os.fspath(path))
    )


def start_runtime(content: bytes, format: str, place: str) -> Runtime:
    """Load an export's bytes, and prove on one frame that they steer."""
    start = {LITERT: _start_litert, ONNX: _start_onnx, SAVED_MODEL: _start_saved_model}[format]
    try:
        signature, run = start(content, place)
        run(np.zeros((1, *signature.frame_size, 3), np.uint8)).reshape(signature.outputs)
    except BcnetError:
        raise
    except Exception as error:  # each runtime raises its own kinds for a broken file
        raise BcnetError(f"{place}: not a whole {format} model ({first_line(error)})") from None
    return signature, run


def _start_litert(content: bytes, place: str) -> Runtime:
    require_packages(place, "ai_edge_litert")
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

    # Custom operations include TensorFlow's own, which LiteRT hands over to it.
    model = schema.Model.GetRootAs(content)
    for index in range(model.OperatorCodesLength()):
        if custom := model.OperatorCodes(index).CustomCode():
            raise _not_maths(place, custom.decode())
    runner = Interpreter(model_content=content).get_signature_runner()
    inputs, outputs = (
        {name: tensor["shape"].tolist() for name, tensor in sorted(details.items())}
        for details in (runner.get_input_details(), runner.get_output_details())
    )
    signature = _signature(inputs, outputs, place)
    (input_name,) = inputs
    scale = np.float32(DONKEY_PIXEL_SCALE if input_name == DONKEY_INPUT else 1)

    def run_one(frame: np.ndarray) -> np.ndarray:
        answers = runner(**{input_name: frame[None] * scale})
        return np.concatenate([answers[name][0] for name in outputs])

    # Frame by frame, as a new batch size would make LiteRT plan its memory again.
    return signature, lambda frames: np.stack([run_one(each) for each in frames.astype("float32")])


def _start_onnx(content: bytes, place: str) -> Runtime:
    require_packages(place, "onnxruntime")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its maker
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Between frames, the cores belong to the simulator.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
    inputs, outputs = (
        {tensor.name: tensor.shape for tensor in tensors}
        for tensors in (session.get_inputs(), session.get_outputs())
    )
    signature = _signature(inputs, outputs, place)
    return signature, lambda frames: session.run(None, {INPUT: frames.astype("float32")})[0]


def _start_saved_model(content: bytes, place: str) -> Runtime:
    """Import the checked graph alone: `tf.saved_model.load` would also run its set-up steps."""
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    (meta_graph,) = SavedModel.FromString(content).meta_graphs
    graph, endpoint = meta_graph.graph_def, meta_graph.signature_def[ENDPOINT]
    for node in graph.node:
        if node.op not in _MATHS_OPERATIONS:
            raise _not_maths(place, node.op)
    graph.ClearField("library")
    inputs, outputs = (
        {name: [axis.size for axis in tensor.tensor_shape.dim] for name, tensor in tensors.items()}
        for tensors in (endpoint.inputs, endpoint.outputs)
    )
    signature = _signature(inputs, outputs, place)

    @tf.function(autograph=False, input_signature=[tf.TensorSpec(None, tf.uint8)])
    def forward(frames: tf.Tensor) -> tf.Tensor:
        feed = {endpoint.inputs[INPUT].name: tf.cast(frames, tf.float32)}
        fetch = [tensor.name for tensor in endpoint.outputs.values()]
        return tf.graph_util.import_graph_def(graph, feed, fetch)[0]

    return signature, lambda frames: forward(frames).numpy()


def _signature(
    inputs: Mapping[str, Sequence[Any]], outputs: Mapping[str, Sequence[Any]], place: str
) -> Signature:
    """From the names and shapes of an export's tensors."""
    units = {name: unit for unit, name in OUTPUT_OF_UNIT.items()}
    match [*inputs.items(), *outputs.items()]:
        case [(taken, [_, int(height), int(width), 3]), *given] if min(height, width) > 0:
            match given:
                case [(name, [_, 1 | 2 as count])] if taken == INPUT and name in units:
                    return Signature((height, width), count, units[name])
                case _ if taken == DONKEY_INPUT and tuple(outputs) == DONKEY_OUTPUTS:
                    return Signature((height, width), len(DONKEY_OUTPUTS))
    raise BcnetError(
        f"{place}: not a steering model from bcnet-export: it takes {inputs} and gives {outputs}"
    )


def _not_maths(place: str, operation: str) -> BcnetError:
    return BcnetError(
        f"{place}: uses the operation {operation!r}, but only plain maths is loaded, as more "
        "could run code. Make the file with bcnet-export, from standard Keras layers."
    )
