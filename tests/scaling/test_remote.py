"""Training with every file on `ram://`, which is behind `tf.io.gfile` as a bucket is."""

import dataclasses
import signal
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from bcnet import storage
from bcnet.errors import Interrupted
from bcnet.models.files import load_model
from bcnet.options import TrainOptions
from bcnet.training import loop
from bcnet.training.job import train
from tests.scaling.support import PLAIN

OPTIONS = TrainOptions(**PLAIN, cache="off", epochs=2, save_history=True)
OUTPUT, CHECKPOINT = "ram://run/model.keras", "ram://run/model.keras.checkpoint"


def stop_after_an_epoch(shards):
    with (
        mock.patch.object(loop.Loop, "_log", lambda *_: signal.raise_signal(signal.SIGTERM)),
        pytest.raises(Interrupted),
    ):
        train(shards, OUTPUT, OPTIONS)


def tear_the_checkpoint():
    """Write it again, and fail halfway through the file itself."""
    content, write = storage.read_bytes(CHECKPOINT), tf.io.gfile.GFile.write

    def write_half(file, content):
        write(file, content[: len(content) // 2] if file.name == CHECKPOINT else content)
        if file.name == CHECKPOINT:
            raise ConnectionError

    with mock.patch.object(tf.io.gfile.GFile, "write", write_half), pytest.raises(ConnectionError):
        storage.write_whole(CHECKPOINT, content)
    assert storage.size(CHECKPOINT) < len(content)


def train_resume_and_fine_tune(local_shards):
    tf.io.gfile.rename = mock.Mock(side_effect=AssertionError("a rename may not be atomic"))
    shards = "ram://shards"
    storage.make_folder(shards)
    for path in local_shards.iterdir():
        storage.write_whole(f"{shards}/{path.name}", path.read_bytes())
    expected = train(local_shards, "local.keras", OPTIONS)

    stop_after_an_epoch(shards)
    tear_the_checkpoint()
    resumed = train(shards, OUTPUT, OPTIONS, progress=True)
    assert resumed.history == expected.history
    np.testing.assert_equal(load_model(OUTPUT).get_weights(), expected.model.get_weights())

    still = dataclasses.replace(OPTIONS, epochs=1, learning_rate=0, tensorboard="ram://logs")
    tuned = train(shards, OUTPUT, still, base_model=OUTPUT)
    assert tuned.history["val_loss"] == expected.history["val_loss"][-1:]
    assert any(name.startswith("events") for name in storage.list_folder("ram://logs"))
    return storage.list_folder("ram://run")


def test_shards_checkpoint_base_model_and_output_can_all_be_remote(start, shards):
    run = start("run", train_resume_and_fine_tune, shards)
    assert run.result() == ["model.history.pkl", "model.json", "model.keras", "model.loss.png"]
    assert "Resuming from step" in run.stderr
    assert {path.name.partition(".")[0] for path in run.folder.iterdir()} == {"local"}
