"""Whole runs through the Python API."""

import contextlib
import errno
import json
import pickle
import signal
import threading
import time

import keras
import numpy as np
import pytest
from PIL import Image

import bcnet
from bcnet import storage
from bcnet.errors import Interrupted
from bcnet.training import loop
from tests.support import shared, write_recording

SIZE = (48, 96)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("drive"), 60, size=SIZE)


def train(recording, output, *, base_model=None, validation=None, **options):
    settings = {"model": "compact", "epochs": 2, "batch_size": 32, "seed": 0} | options
    return bcnet.train(
        recording,
        output,
        bcnet.TrainOptions(**settings),
        base_model=base_model,
        validation=validation,
    )


def same_weights(first, second):
    return all(map(np.array_equal, first.model.get_weights(), second.model.get_weights()))


def validation_error(path, result):
    """By plain Keras and NumPy."""
    examples = result.selection.validation
    frames = np.stack([examples.data.pixels(row) for row in examples.rows])
    outputs = keras.saving.load_model(path)(frames).numpy()
    return float(np.mean((outputs - examples.targets) ** 2))


def interrupted(monkeypatch, step, *arguments, **options):
    checkpoint = loop.Loop._checkpoint
    with monkeypatch.context() as patch, pytest.raises(Interrupted, match=f"step {step} "):
        patch.setattr(loop, "_SECONDS_PER_CALL", 0)
        patch.setattr(
            loop.Loop,
            "_checkpoint",
            lambda self, stop: checkpoint(self, stop=self._progress.step == step),
        )
        train(*arguments, **options)


def test_a_run_learns_and_writes_its_records(recording, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    options = {"smoothing": 0, "correction": 0, "save_history": True, "r2": True}
    result = train(recording, tmp_path / "m.keras", epochs=6, **options)
    history = pickle.loads((tmp_path / "m.history.pkl").read_bytes())
    assert len(history["loss"]) == len(history["val_loss"]) == 6
    assert history["val_loss"][-1] == pytest.approx(validation_error(result.output, result), 1e-3)
    variance = result.selection.validation.targets.var()
    assert history["val_r2"][-1] == pytest.approx(1 - history["val_loss"][-1] / variance, 1e-3)
    assert history["val_r2"][-1] > 0.8
    record = json.loads((tmp_path / "m.json").read_text())
    assert record["history"] == history
    assert record["settings"]["crop"] == [16, 48]
    assert Image.open(tmp_path / "m.loss.png").format == "PNG"
    assert len(list(tmp_path.iterdir())) == 4
    assert signal.getsignal(signal.SIGINT) == handler


@pytest.mark.parametrize(
    "options",
    [{}, {"cache": "500KB", "optimizer": "lamb", "weight_averaging": True}],
    ids=["defaults", "partly cached, with an average"],
)
def test_resuming_gives_exactly_the_uninterrupted_weights(
    recording, tmp_path, monkeypatch, options
):
    output = tmp_path / "m.keras"
    interrupted(monkeypatch, 3, recording, output, seed=None, **options)
    assert not output.exists()
    steps_per_epoch = 9
    interrupted(monkeypatch, steps_per_epoch, recording, output, seed=None, **options)
    resumed = train(recording, output, seed=None, **options)
    whole = train(recording, tmp_path / "whole.keras", seed=resumed.options.seed, **options)
    assert same_weights(resumed, whole)
    assert resumed.history == whole.history
    assert whole.history["val_loss"][-1] == pytest.approx(validation_error(output, whole), 1e-3)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_checkpoint_of_other_settings_is_not_resumed(recording, tmp_path, monkeypatch):
    interrupted(monkeypatch, 3, recording, tmp_path / "m.keras", correction=0.3)
    after = train(recording, tmp_path / "m.keras")
    assert same_weights(after, train(recording, tmp_path / "fresh.keras"))


def checkpointing_with(monkeypatch, write):
    usual = storage.write_whole

    def write_whole(path, content):
        if str(path).endswith(".checkpoint"):
            write()
        usual(path, content)

    monkeypatch.setattr(storage, "write_whole", write_whole)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)


@pytest.mark.parametrize("rate", [0.001, 1e12], ids=["finishes", "diverges"])
def test_slow_checkpoints_are_written_in_turn_and_none_outlives_the_run(
    recording, tmp_path, monkeypatch, rate
):
    alone, turns = threading.Lock(), []

    def slowly():
        assert alone.acquire(blocking=False)
        time.sleep(0.3)
        turns.append(1)
        alone.release()

    checkpointing_with(monkeypatch, slowly)
    with contextlib.nullcontext() if rate < 1 else pytest.raises(loop.Diverged):
        train(recording, tmp_path / "m.keras", epochs=1, learning_rate=rate)
    assert turns
    assert not alone.locked()
    assert not list(tmp_path.glob("*checkpoint*"))


def test_a_checkpoint_that_cannot_be_written_stops_the_run(recording, tmp_path, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    checkpointing_with(monkeypatch, full)
    with pytest.raises(OSError, match="No space"):
        train(recording, tmp_path / "m.keras", epochs=1)


def test_fine_tuning_takes_the_network_and_crop_from_the_file(recording, tmp_path):
    path = tmp_path / "m.h5"
    first = train(recording, path, crop=(10, 44), throttle=True, optimizer="adamw")
    tuned = train(recording, path, base_model=path, model="nvidia", epochs=1)
    assert (tuned.options.model, tuned.options.crop) == ("compact", (10, 44))
    assert tuned.options.learning_rate == 0.0001
    moved = np.abs(tuned.model.get_weights()[0] - first.model.get_weights()[0]).max()
    assert 0 < moved < 0.002
    assert tuned.history["val_loss"][-1] == pytest.approx(validation_error(path, tuned), 1e-3)
    assert tuned.model.output_shape == (None, 2)
    other_size = write_recording(tmp_path / "other", 5, size=(40, 96))
    with pytest.raises(bcnet.BcnetError, match="96x48 frames, but these are 96x40"):
        train(other_size, path, base_model=path)


def test_a_loss_that_is_not_finite_replaces_no_model(recording, tmp_path):
    (tmp_path / "m.keras").write_bytes(b"the good model")
    with pytest.raises(bcnet.BcnetError, match="stopped being finite"):
        train(recording, tmp_path / "m.keras", learning_rate=1e12)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the good model"]


@pytest.mark.parametrize("cache", ["auto", "off"])
def test_a_corrupt_shard_is_named(recording, tmp_path, cache):
    bcnet.convert(recording, tmp_path / "shards", shards=3)
    shard = sorted(tmp_path.glob("shards/*.tfrecord"))[1]
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    with pytest.raises(bcnet.BcnetError, match=f"{shard.name}: the shard is corrupt"):
        train(tmp_path / "shards", tmp_path / "m.keras", cache=cache)


def test_tensorboard_logs_and_a_trace_are_written(recording, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    logs, trace = str(tmp_path / "logs"), tmp_path / "trace"
    result = train(recording, tmp_path / "m.keras", tensorboard=logs, profile=str(trace))
    events = EventAccumulator(logs).Reload().Tensors("val_loss")
    assert [event.step for event in events] == [1, 2]
    logged = np.frombuffer(events[-1].tensor_proto.tensor_content, np.float32)
    assert logged == pytest.approx(result.history["val_loss"][-1])
    assert b"Conv2D" in next(trace.rglob("*.xplane.pb")).read_bytes()


@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_rows_train(tmp_path, rows):
    result = train(write_recording(tmp_path, rows, size=SIZE), tmp_path / "m.keras", epochs=1)
    assert ("val_loss" in result.history) == (rows > 1)


def test_a_real_donkey_tub_trains_with_the_defaults(tmp_path):
    tub = shared("recordings/donkey-tub-v2")
    result = bcnet.train(tub, tmp_path / "m.keras", bcnet.TrainOptions(seed=0))
    assert result.model.input_shape == (None, 120, 160, 3)
    assert result.history["val_loss"][-1] < 0.5 * result.selection.validation.targets.var()


def test_a_recording_in_degrees_gives_a_model_in_degrees(recording, tmp_path):
    data = bcnet.read_data(recording)
    for row in range(len(data)):
        (tmp_path / f"{row}.jpg").write_bytes(data.jpeg(row))
    degrees = 100 * data.frames["steering"]
    lines = [f"{row}.jpg {angle:.2f}\n" for row, angle in enumerate(degrees)]
    (tmp_path / "data.txt").write_text("".join(lines))
    result = train(tmp_path, tmp_path / "m.keras", epochs=15, smoothing=0)
    assert validation_error(result.output, result) < 0.2 * degrees.var()
