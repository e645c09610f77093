"""`bcnet-train` as a real process."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from bcnet import convert, load_model
from bcnet.cli.train import make_parser, options_from
from tests.support import (
    ROOT,
    assert_refused,
    bcnet,
    command_line,
    environment,
    shared,
    write_recording,
)

SIZE = (48, 96)
PLAIN_KERAS = """
import sys
sys.modules["bcnet"] = None
import keras, numpy
model = keras.saving.load_model(sys.argv[1])
print(model.predict(numpy.zeros((3, 48, 96, 3), "uint8"), verbose=0).shape)
print({layer.compute_dtype for layer in model.layers})
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("track 1") / "drive 4 bend", 60, size=SIZE)


@pytest.fixture(scope="module")
def trained(recording, tmp_path_factory):
    """From a folder, a log and shards at once, in mixed precision."""
    folder = tmp_path_factory.mktemp("trained")
    log = write_recording(folder / "second", 10, seed=1, size=SIZE) / "driving_log.csv"
    convert(write_recording(folder / "third", 10, seed=2, size=SIZE), folder / "shards")
    flags = ["--model=compact", "--precision=mixed_bfloat16", "--validation_share=0", "-n1"]
    result = bcnet("train", "-i", recording, log, "-i", "shards", "-o", "m.h5", *flags, cwd=folder)
    return folder / "m.h5", result


def test_a_run_is_quiet_and_ends_with_a_summary(trained):
    _, result = trained
    assert result.returncode == 0, result.stderr
    assert "on 240 images" in result.stdout
    assert "images/s in mixed_bfloat16" in result.stdout
    assert "The limit was" in result.stdout
    bars = ("Epoch", "Converting", "Decoding")
    assert [line for line in result.stderr.splitlines() if line and not line.startswith(bars)] == []


def test_the_model_loads_in_plain_keras_as_float32(trained):
    printed = subprocess.check_output([sys.executable, "-c", PLAIN_KERAS, trained[0]], text=True)
    assert printed.split("\n")[:2] == ["(3, 1)", "{'float32'}"]


def test_signals_and_kills_lose_nothing_when_the_output_is_the_base(trained, recording, tmp_path):
    model, checkpoint = tmp_path / "model.h5", tmp_path / "model.h5.checkpoint"
    shutil.copy(trained[0], model)
    before = model.read_bytes()
    flags = ["-i", f"{recording}/", "-b", model, "-c", "0.1", "-s", "-n60", "--batch-size=16"]

    def stopped_by(number):
        logs = tmp_path / f"logs-{number}"  # they show when an epoch has ended
        process = subprocess.Popen(
            command_line("train", *flags, "-o", model, "--tensorboard", logs),
            env=environment(),
            stderr=subprocess.PIPE,
            text=True,
        )
        while not any(logs.glob("events*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        if number == signal.SIGKILL:
            process.send_signal(signal.SIGSTOP)
            assert_refused(bcnet("train", *flags, "-o", model), model, "another run")
        process.send_signal(number)
        messages = process.communicate(timeout=120)[1]
        assert model.read_bytes() == before
        return process.returncode, messages

    for number in (signal.SIGINT, signal.SIGTERM):
        status, messages = stopped_by(number)
        assert status == 128 + number
        assert "saved" in messages.splitlines()[-1]
        assert checkpoint.exists()
    assert stopped_by(signal.SIGKILL)[0] == -signal.SIGKILL
    assert "Resuming from step" in bcnet("train", *flags, "-o", model).stderr
    assert not checkpoint.exists()
    seed = json.loads((tmp_path / "model.json").read_text())["settings"]["seed"]
    bcnet("train", *flags, "-b", trained[0], "-o", tmp_path / "whole.h5", "--seed", seed)
    weights = (load_model(path).get_weights() for path in (model, tmp_path / "whole.h5"))
    assert all(map(np.array_equal, *weights))


def test_a_full_disk_ends_cleanly_and_keeps_the_old_model(trained, tmp_path):
    model = tmp_path / "m.keras"
    model.write_bytes(b"the old model")
    result = bcnet(
        "train",
        *("-i", trained[0].parent / "shards", "-o", model, "--model=compact", "--quiet"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert_refused(result, model)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the old model"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-i", "nowhere"], ["nowhere", "no such"]),
        (["--validation", "nowhere"], ["nowhere", "no such"]),
        (["-b", "nowhere.h5"], ["nowhere.h5", "no such"]),
        (["--epoch=3"], ["--epoch", "did you mean"]),
        (["-o", "model.txt"], ["model.txt", ".keras"]),
        (["-o", f"{__file__}/m.keras"], ["m.keras", "cannot be written"]),
        (["--dropout=1.5"], ["dropout", "1.5"]),
        (["--cache=lots"], ["cache", "lots"]),
        (["--crop=90:20"], ["90:20"]),
    ],
)
def test_a_mistake_takes_one_line_and_no_tensorflow(recording, tmp_path, flags, words):
    (tmp_path / "tensorflow.py").write_text("import os; os._exit(0)")
    assert_refused(bcnet("train", "-i", recording, *flags, cwd=tmp_path), *words)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("track1", {"model": "nvidia", "epochs": 5, "optimizer": "adam"}),
        ("compact", {"model": "compact"}),
        ("published-nvidia", {"cameras": ("center",), "epochs": 5, "dropout": 0.8, "shift": 0}),
        ("published-pooled", {"model": "pooled", "correction": 0.1, "epochs": 3, "smoothing": 0}),
    ],
)
def test_the_flag_files(name, expected):
    options = options_from(make_parser().read([f"--flagfile={ROOT / name}.flags"]))
    assert {key: getattr(options, key) for key in expected} == expected


def test_with_no_data_it_learns_the_practice_track_and_drives_a_lap(tmp_path):
    result = bcnet("train", f"--flagfile={ROOT}/compact.flags", "--seed=0", cwd=tmp_path)
    assert "will not drive the Unity simulator" in result.stdout
    assert "The car completed 1 lap" in result.stdout
    assert (tmp_path / "practice.keras").exists()


def test_two_real_laps_teach_it_to_drive_another_drivers_lap(tmp_path):
    laps, other = shared("recordings/track1-two-laps"), shared("recordings/track1-validation-lap")
    bcnet("train", f"--flagfile={ROOT}/compact.flags", "-i", laps, "--seed=0", cwd=tmp_path)
    scores = json.loads(bcnet("eval", tmp_path / "model.keras", "-i", other, "--json").stdout)
    assert scores["offline"]["mse"] <= 0.007
    assert scores["replay"]["strays"] == 0
