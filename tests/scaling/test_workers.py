"""Several machines, as real processes on loopback."""

import json
import math
import re
import shutil
import signal
import socket
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended

from bcnet import ports
from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from bcnet.training import loop
from bcnet.training.checkpoint import read_checkpoint
from bcnet.training.cluster import join_cluster
from bcnet.training.tf_config import read_tf_config
from tests.scaling.support import (
    FRAME,
    assert_same_training,
    command,
    flags,
    logical_cpus,
    open_session,
    tf_configs,
    trained,
)
from tests.support import assert_refused, write_recording

ENDLESS = {"epochs": 100_000}


def join(devices=1):
    """The strategy takes several devices a worker only if they are GPUs, so it is given CPUs."""
    logical_cpus(devices)

    def local_devices(self, resolver, worker):
        return tuple(f"{worker}/device:CPU:{n}" for n in range(devices)), "CPU"

    with mock.patch.object(CollectiveAllReduceExtended, "_initialize_local_devices", local_devices):
        return join_cluster(read_tf_config(), 60)


def train_command(shards, options, checkpoint_seconds=0):
    loop._CHECKPOINT_SECONDS = checkpoint_seconds
    command("train", "-i", shards, *flags(**options))


@pytest.fixture
def train(start, shards):
    """Starts `bcnet-train` as one worker, in a folder of its own."""

    def train(env, data=shards, checkpoint_seconds=0, **options):
        name = "{type}{index}".format(**json.loads(env["TF_CONFIG"])["task"])
        return start(name, train_command, data, options, checkpoint_seconds, env=env)

    return train


def checkpoint_of(chief):
    return read_checkpoint(str(chief.folder / "model.keras.checkpoint"))


def assert_ends_with(worker, *words):
    """Apart from the progress of earlier work, one line."""
    result = worker.finish()
    result.stderr = re.sub(r"(?m)^(Epoch|Decoding|Resuming).*\n", "", result.stderr)
    assert_refused(result, *words)


def own_address(env):
    with mock.patch.dict("os.environ", env):
        members = read_tf_config()
    return members.addresses[members.worker]


def two_epochs_of_images(shards, cache):
    """The (row, camera) of each image that reaches this worker's device."""
    cluster = join()
    session = open_session(shards, cluster, batch_size=12, cache=cache, validation_share=0)
    session.finish_caching(progress=False)
    examples, batches = session.stages.training.examples, session.training_batches()
    epochs = []
    for _ in range(2):
        ids = np.concatenate([next(batches).ids for _ in range(session.stages.steps)])
        seen = examples.take(ids[ids >= 0])
        epochs.append(list(zip(seen.rows.tolist(), seen.cameras.tolist(), strict=True)))
    cluster.wait_for_all()
    return epochs


def assert_each_image_once(workers, rows):
    for epoch in zip(*(worker.result() for worker in workers), strict=True):
        everything = [(row, camera) for row in range(rows) for camera in range(3)]
        assert sorted(image for share in epoch for image in share) == everything


def test_workers_read_only_their_share_of_uneven_shards(start, shards, tmp_path):
    workers = []
    # The halves meet in the second shard. Whatever else a worker might read is spoilt.
    for number, (env, spoilt) in enumerate(zip(tf_configs(2), ([2, 3], [0]), strict=True)):
        copy = shutil.copytree(shards, tmp_path / f"copy{number}")
        for shard in (Path(read_data(copy).shards[n]) for n in spoilt):
            shard.write_bytes(bytes(shard.stat().st_size))
        cache = ("off", "auto")[number]
        workers.append(start(f"worker{number}", two_epochs_of_images, copy, cache, env=env))
    assert_each_image_once(workers, len(read_data(shards)))


def test_fewer_shards_than_workers(start, tmp_path):
    convert([write_recording(tmp_path / "log", 7, size=FRAME)], tmp_path / "one", shards=1)
    workers = [
        start(f"worker{number}", two_epochs_of_images, tmp_path / "one", "off", env=env)
        for number, env in enumerate(tf_configs(4))
    ]
    assert_each_image_once(workers, 7)


def train_on_whole_batches(shards, devices):
    """With an epoch in one batch, the way it is shared out cannot matter."""
    cluster = join(devices)
    result = trained(open_session(shards, cluster, batch_size=512, epochs=3, learning_rate=1e-4))
    cluster.wait_for_all()
    return result


def test_two_workers_of_two_devices_train_as_one_device_does(start, shards):
    alone = start("alone", train_on_whole_batches, shards, 1)
    workers = [
        start(f"worker{number}", train_on_whole_batches, shards, 2, env=env)
        for number, env in enumerate(tf_configs(2))
    ]
    for worker in workers:
        assert_same_training(worker.result(), alone.result())


def test_only_the_chief_writes_even_if_a_worker_has_no_images(train, tmp_path):
    log = write_recording(tmp_path / "log", 1, size=FRAME)
    convert([log], tmp_path / "one")
    options = {"cameras": "center", "validation_share": 0, "tensorboard": "logs"}
    chief, worker = (train(env, tmp_path / "one", **options) for env in tf_configs(2, chief=True))
    assert "each of 2 workers" in chief.succeed().stdout
    assert {path.name for path in chief.folder.iterdir()} == {"model.keras", "model.json", "logs"}
    assert worker.succeed().stdout == worker.stderr == ""
    assert not list(worker.folder.iterdir())


def test_a_job_resumes_after_a_killed_worker_and_saves_on_sigterm(train):
    chief, worker = (train(env, **ENDLESS, worker_timeout=10) for env in tf_configs(2))
    chief.wait_until(lambda: checkpoint_of(chief))
    worker.kill()
    assert_ends_with(chief, "a worker was lost", "resume")
    step = checkpoint_of(chief).progress.step

    options = {**ENDLESS, "checkpoint_seconds": math.inf, "tensorboard": "logs"}
    chief, worker = (train(env, **options) for env in tf_configs(2))
    chief.wait_until(lambda: any(chief.folder.glob("logs/events*")))  # an epoch has ended
    assert f"Resuming from step {step:,} " in chief.stderr
    worker.signal(signal.SIGTERM)
    for process in (chief, worker):
        assert process.finish().returncode == 128 + signal.SIGTERM
        assert_ends_with(process, f"stopped at step {checkpoint_of(chief).progress.step:,} ")
    assert checkpoint_of(chief).progress.step > step


def test_a_silent_worker_or_chief_ends_the_others(start, shards):
    jobs = [
        [
            start(f"job{job}-{n}", train_command, shards, {**ENDLESS, "worker_timeout": 8}, env=env)
            for n, env in enumerate(tf_configs(2))
        ]
        for job in range(2)
    ]
    for silent, job in enumerate(jobs):
        job[0].wait_until((job[0].folder / "model.keras.checkpoint").exists)
        job[silent].signal(signal.SIGSTOP)
    for silent, job in enumerate(jobs):
        assert_ends_with(job[1 - silent], "a worker was lost")


@pytest.mark.parametrize(
    ("difference", "cause"),
    [({"learning_rate": 0.5}, "learning_rate is 0.5 there"), ({"data": "other"}, "data is ")],
)
def test_workers_that_disagree_all_say_so(train, tmp_path, difference, cause):
    if "data" in difference:
        convert([write_recording(tmp_path / "log", size=FRAME)], tmp_path / "other")
        difference = {"data": tmp_path / "other"}
    first, second = tf_configs(2)
    for worker in (chief := train(first), train(second, **difference)):
        assert_refused(worker.finish(), "worker 1 disagrees with the chief", cause)
    assert not list(chief.folder.iterdir())


def refusal_to_join(devices):
    with pytest.raises(BcnetError) as refusal:
        join(devices)
    return str(refusal.value)


def test_workers_need_equally_many_devices(start):
    workers = [
        start(f"worker{n}", refusal_to_join, n + 1, env=env) for n, env in enumerate(tf_configs(2))
    ]
    for worker in workers:
        assert "[1, 2]" in worker.result()


def test_a_worker_that_never_joins_is_named(train):
    jobs = tf_configs(2, chief=True), tf_configs(2)
    workers = [train(job[present], worker_timeout=1) for present, job in enumerate(jobs)]
    for worker, absent in zip(workers, (jobs[0][1], jobs[1][0]), strict=True):
        assert_refused(worker.finish(), own_address(absent), "did not join within 5 s")


def test_a_port_in_use_ends_its_worker_and_the_chief(train):
    first, second = tf_configs(2)
    host, port = ports.split_address(own_address(second))
    with socket.create_server((host, port)):
        chief, worker = train(first, worker_timeout=1), train(second)
        assert_refused(worker.finish(), f"cannot listen on port {port}")
        assert_refused(chief.finish(), "could not join each other")


def test_the_wait_for_others_can_be_interrupted(train):
    env = tf_configs(2)[0]
    chief = train(env, worker_timeout=1000)
    chief.wait_until(lambda: ports.answers(own_address(env)))
    chief.signal(signal.SIGINT)
    assert_refused(chief.finish(), "interrupted")


def terminate_after_joining():
    join().wait_for_all()
    signal.raise_signal(signal.SIGTERM)


def test_sigterm_ends_a_worker_that_has_nothing_to_save_yet(start):
    workers = [
        start(f"worker{n}", terminate_after_joining, env=env) for n, env in enumerate(tf_configs(2))
    ]
    assert [worker.finish().returncode for worker in workers] == [-signal.SIGTERM] * 2
