import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from bcnet.driving.pilot import load_pilot
from bcnet.errors import BcnetError
from bcnet.models.signature import Signature
from tests.export.conftest import SIZE, keras_answers
from tests.support import environment


@pytest.mark.parametrize("name", ["model.tflite", "model.onnx", "saved", "donkey.tflite"])
def test_exports_steer_like_the_model(exports, model, frames, name):
    pilot = load_pilot(exports / name)
    assert pilot.signature == Signature(SIZE, outputs=2)
    for batch in (frames[:1], frames):
        np.testing.assert_allclose(pilot.predict(batch), keras_answers(model, batch), atol=1e-5)


def test_litert_and_onnx_import_no_tensorflow(exports):
    script = (
        "import json, sys; from bcnet.driving.pilot import load_pilot\n"
        "for path in sys.argv[1:]: load_pilot(path)\n"
        "print(json.dumps(list(sys.modules)))"
    )
    command = [sys.executable, "-c", script, exports / "model.tflite", exports / "model.onnx"]
    modules = set(json.loads(subprocess.check_output(command, env=environment())))
    assert {"ai_edge_litert", "onnxruntime"} <= modules
    assert not {"tensorflow", "keras"} & modules


@pytest.mark.parametrize("name", ["model.tflite", "model.onnx", "saved/saved_model.pb"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5])
def test_a_cut_file_is_refused_in_one_line(tmp_path, exports, name, kept):
    path = shutil.copytree(exports, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    given = name.partition("/")[0]
    with pytest.raises(BcnetError, match=rf"{given}: not a whole [^\n]*$"):
        load_pilot(tmp_path / "copy" / given)


def test_another_kind_of_network_is_refused(tmp_path, exports):
    network = onnx.compose.add_prefix(onnx.load(exports / "model.onnx"), "other_")
    onnx.save(network, tmp_path / "other.onnx")
    with pytest.raises(BcnetError, match="not a steering model"):
        load_pilot(tmp_path / "other.onnx")


def save_file_writer(folder, written):
    @tf.function(autograph=False, input_signature=[tf.TensorSpec((1, *SIZE, 3), name="frames")])
    def steer(frames):
        tf.io.write_file(str(written), "ran")
        return {"steering": frames[:, 0, 0, :1]}

    tf.saved_model.save(tf.Module(), folder, signatures=steer)


def test_a_saved_model_that_writes_a_file_is_not_run(tmp_path):
    save_file_writer(tmp_path / "saved", tmp_path / "written")
    with pytest.raises(BcnetError, match="only plain maths"):
        load_pilot(tmp_path / "saved")
    assert not (tmp_path / "written").exists()


def test_a_litert_file_with_tensorflow_operations_is_not_run(tmp_path):
    save_file_writer(tmp_path / "saved", tmp_path / "written")
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved"))
    converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
    (tmp_path / "flex.tflite").write_bytes(converter.convert())
    with pytest.raises(BcnetError, match="'FlexWriteFile'"):
        load_pilot(tmp_path / "flex.tflite")
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize("operation", ["PyFunc", "ReadFile"])
def test_one_operation_added_to_an_export_is_named(tmp_path, exports, operation):
    saved = SavedModel.FromString((exports / "saved/saved_model.pb").read_bytes())
    saved.meta_graphs[0].graph_def.node.add(name="added", op=operation)
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    with pytest.raises(BcnetError, match=f"'{operation}'"):
        load_pilot(tmp_path)


@pytest.mark.parametrize(
    ("name", "package"), [("model.tflite", "ai_edge_litert"), ("model.onnx", "onnxruntime")]
)
def test_a_missing_runtime_says_what_to_install(exports, name, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(BcnetError, match=rf'{package}.*pip install "\.\[export\]"'):
        load_pilot(exports / name)
