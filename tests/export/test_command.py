import pytest

from tests.support import assert_refused, bcnet


def test_an_export_prints_its_result_and_nothing_else(tmp_path, exports, recording):
    output = tmp_path / "new folder" / "car.tflite"
    flags = ["-o", output, "-i", recording, "--quantize", "int8", "--donkey"]
    result = bcnet("export", exports / "model.keras", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    wrote, compared, steering, throttle = result.stdout.splitlines()
    assert wrote.startswith(f"Wrote {output}: LiteRT, int8")
    assert "4 recorded frames" in compared
    assert "steering: largest" in steering and "throttle: largest" in throttle
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.keras -o x.tflite", "absent.keras: no such model file"),
        ("photos/me.jpg -o x.tflite", "must end in .keras"),
        ("model.keras -o model.keras", "must end in .tflite"),
        ("model.keras -o photos", "holds other files"),
        ("model.keras -o photos/me.jpg/x.onnx", "cannot be written"),
        ("model.keras -o x.onnx --quantize float16", ".tflite files only"),
        ("model.keras -o saved --donkey", ".tflite files only"),
        ("model.keras -o x.tflite --quantize int8", "-i"),
        ("model.keras -o saved -i absent", "absent"),
    ],
)
def test_mistakes_are_refused_before_tensorflow_loads(tmp_path, arguments, cause):
    (tmp_path / "photos").mkdir()
    for name in ("model.keras", "photos/me.jpg"):
        (tmp_path / name).touch()
    # Found first, as the command runs in this folder.
    (tmp_path / "tensorflow.py").write_text("raise SystemExit('TensorFlow was imported')")
    before = set(tmp_path.rglob("*"))
    assert_refused(bcnet("export", *arguments.split(), cwd=tmp_path), cause)
    assert set(tmp_path.rglob("*")) == before
