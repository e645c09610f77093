"""Real processes that start quickly: each is forked from one that has imported TensorFlow."""

import contextlib
import importlib
import json
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from bcnet.options import TrainOptions
from bcnet.records import read_data

PATIENCE = 180
"""Seconds after which a process counts as hanging."""
FRAME = (48, 64)
# No augmentation that is drawn for each device, so any number of them computes the same.
PLAIN = {"model": "compact", "crop": (0, 48), "dropout": 0, "lighting": 0, "shift": 0, "seed": 1}

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["bcnet.training.loop", "pytest"])


class Child:
    """Runs `function(*arguments)` in `folder`, and keeps what it prints beside that."""

    def __init__(self, folder, function, *arguments, env=None):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._logs = [folder.with_suffix(suffix) for suffix in (".out", ".err")]
        for log in self._logs:
            log.write_text("")
        env = {**os.environ, **(env or {})}
        self._process = _FORKS.Process(
            target=_enter, args=(folder, self._logs, env, function, arguments)
        )
        self._process.start()
        self.pid = self._process.pid

    @property
    def stdout(self):
        return self._logs[0].read_text()

    @property
    def stderr(self):
        return self._logs[1].read_text()

    def signal(self, number):
        os.kill(self.pid, number)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._process.is_alive() and time.monotonic() < deadline, self.stderr
            time.sleep(0.02)

    def finish(self):
        self._process.join(PATIENCE)
        assert not self._process.is_alive(), f"it hangs\n{self.stderr}"
        return subprocess.CompletedProcess([], self._process.exitcode, self.stdout, self.stderr)

    def succeed(self):
        result = self.finish()
        assert result.returncode == 0, result.stderr
        return result

    def result(self):
        """What the function returned."""
        self.succeed()
        return pickle.loads(self.folder.with_suffix(".result").read_bytes())

    def kill(self):
        self._process.kill()
        self._process.join()


def _enter(folder, logs, env, function, arguments):
    os.chdir(folder)
    os.environ.update(env)
    for descriptor, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), descriptor)
    folder.with_suffix(".result").write_bytes(pickle.dumps(function(*arguments)))


@contextlib.contextmanager
def children(folder):
    """Gives `start(name, function, *arguments)`. No child outlives the block."""
    started = []

    def start(name, *call, **options):
        started.append(Child(folder / name, *call, **options))
        return started[-1]

    try:
        yield start
    finally:
        for child in started:
            child.kill()


def command(name, *arguments):
    """Become `bcnet-<name>`."""
    sys.argv = [f"bcnet-{name}", *map(str, arguments)]
    importlib.import_module(f"bcnet.cli.{name}").main()


def flags(**options):
    """`PLAIN` and `options`, as flags of `bcnet-train`."""
    options = {**PLAIN, "crop": "{}:{}".format(*PLAIN["crop"]), **options}
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("localhost", 0))) for _ in range(count)
        ]
        return [f"localhost:{held.getsockname()[1]}" for held in sockets]


def tf_configs(count, *, chief=False):
    """The environment of each of `count` workers."""
    addresses = free_addresses(count)
    cluster = {"chief": addresses[:1], "worker": addresses[1:]} if chief else {"worker": addresses}
    tasks = [{"type": job, "index": i} for job in cluster for i in range(len(cluster[job]))]
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})} for task in tasks]


def open_session(shards, cluster, **options):
    from bcnet.training.session import Session

    options = TrainOptions(**{**PLAIN, **options})
    return Session(read_data(shards, sharded=True), None, options, cluster)


def trained(session):
    """The history, then the weights and Adam's averages, which keep the gradients' scale."""
    from bcnet.training.loop import Loop

    Loop(session, lambda _: None, show=False).run()
    return session.progress.history, session.checkpoint().variables


def assert_same_training(actual, expected):
    assert actual[0].keys() == expected[0].keys()
    for name, values in expected[0].items():
        assert actual[0][name] == pytest.approx(values, rel=1e-3)
    for ours, theirs in zip(actual[1], expected[1], strict=True):
        assert np.linalg.norm(ours - theirs) <= 0.01 * np.linalg.norm(theirs)


def logical_cpus(count):
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(
        cpu, [tf.config.LogicalDeviceConfiguration()] * count
    )
