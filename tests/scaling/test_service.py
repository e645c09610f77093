"""The tf.data service, with its dispatcher and workers as real processes."""

import os
import signal
import socket
import threading
from unittest import mock

import numpy as np
import psutil
import pytest
import tensorflow as tf

from bcnet.options import DataOptions
from bcnet.pipeline import decoders, service
from bcnet.pipeline.examples import select_examples
from bcnet.pipeline.host import prefetched
from bcnet.pipeline.stages import Stages
from bcnet.records import convert, read_data
from bcnet.view import View
from tests.scaling.support import FRAME, PATIENCE, command, flags, free_addresses
from tests.support import assert_refused, write_recording

FALLBACK = "decoded here"


@pytest.fixture(scope="module")
def many_runs(tmp_path_factory):
    """Far more than the service holds at a time."""
    folder = tmp_path_factory.mktemp("runs")
    convert([write_recording(folder / "log", 80, size=FRAME)], folder / "shards", shards=80)
    return folder / "shards"


def start_dispatcher(start):
    dispatcher = start("dispatcher", command, "service", "dispatcher", "--port", 0)
    dispatcher.wait_until(lambda: dispatcher.stdout.endswith("\n"))
    return dispatcher, f"localhost:{dispatcher.stdout.split()[-1]}"


def start_worker(start, address, name="worker"):
    worker = start(name, command, "service", "worker", "--dispatcher", address)
    worker.wait_until(lambda: "ready" in worker.stdout)
    return worker


def epoch_reader(shards, address):
    """A function from a seed to that epoch's batches."""
    decoders._SHUFFLE_PIXELS = 0  # or the first batch would wait for all of so few images
    options = DataOptions(cache="off", validation_share=0, batch_size=16, data_service=address)
    selection = select_examples(read_data(shards), None, options)
    host = Stages(selection, View(FRAME, 8, 40), options).training
    return lambda seed: prefetched(
        host.epochs(tf.data.Dataset.range(seed, seed + 1))
    ).as_numpy_iterator()


def train_patiently(*arguments):
    service._PATIENCE_SECONDS = PATIENCE
    command("train", *arguments)


def test_the_service_reads_and_decodes_and_the_model_is_the_same(start, shards):
    dispatcher, address = start_dispatcher(start)
    workers = [start_worker(start, address, name) for name in ("first", "second")]
    assert all("no authentication" in process.stderr for process in (dispatcher, *workers))

    def bytes_read():
        return sum(psutil.Process(worker.pid).io_counters().read_chars for worker in workers)

    before = bytes_read()
    arguments = ["-i", os.path.relpath(shards, dispatcher.folder), "-o", "model.h5"]
    local = start("local", train_patiently, *arguments, *flags(cache="off"))
    served = start("served", train_patiently, *arguments, *flags(cache="off", data_service=address))
    assert FALLBACK not in served.succeed().stderr
    local.succeed()
    assert (served.folder / "model.h5").read_bytes() == (local.folder / "model.h5").read_bytes()
    assert bytes_read() - before > sum(map(os.path.getsize, read_data(shards).shards))


def kill_a_worker_in_an_epoch(shards, address, victim):
    service._PATIENCE_SECONDS = PATIENCE
    service._MOST_EARLY_BYTES = 3 * 10**6  # ten runs
    local, served = epoch_reader(shards, None), epoch_reader(shards, address)
    batches = served(1)
    first = next(batches)
    os.kill(victim, signal.SIGKILL)
    np.testing.assert_equal([first, *batches], list(local(1)))
    with mock.patch.object(service.ServiceDecoder, "_locally", side_effect=AssertionError):
        np.testing.assert_equal(list(served(2)), list(local(2)))
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        if "_receive" in thread.name:
            thread.join()  # none is left waiting for the dead worker


def test_a_dying_worker_changes_no_epoch_and_another_takes_over(start, many_runs):
    _, address = start_dispatcher(start)
    victim = start_worker(start, address)
    trainer = start("trainer", kill_a_worker_in_an_epoch, many_runs, address, victim.pid)
    assert victim.finish().returncode == -signal.SIGKILL
    start_worker(start, address, "successor")
    assert trainer.succeed().stderr.count(FALLBACK) == 1


def outlive_the_service(shards, address, dispatcher):
    service._PATIENCE_SECONDS = 0.5
    local, served = epoch_reader(shards, None), epoch_reader(shards, address)
    with mock.patch.object(threading, "Thread", wraps=threading.Thread) as receivers:
        np.testing.assert_equal(list(served(1)), list(local(1)))
        os.kill(dispatcher, signal.SIGKILL)
        np.testing.assert_equal(list(served(2)), list(local(2)))
    assert receivers.call_count == 1, "a silent service is waited for only once"


def test_training_goes_on_with_no_workers_and_then_no_dispatcher(start, shards):
    dispatcher, address = start_dispatcher(start)
    trainer = start("trainer", outlive_the_service, shards, address, dispatcher.pid)
    assert trainer.succeed().stderr.count(FALLBACK) == 1


def test_training_does_not_start_without_a_dispatcher(start, shards):
    (address,) = free_addresses(1)
    trainer = start("trainer", command, "train", "-i", shards, *flags(data_service=address))
    assert_refused(trainer.finish(), address, "no data service")


def test_a_worker_waits_for_its_dispatcher(start):
    (address,) = free_addresses(1)
    worker = start("worker", command, "service", "worker", "--dispatcher", address)
    worker.wait_until(lambda: "Waiting for the dispatcher" in worker.stderr)
    start("dispatcher", command, "service", "dispatcher", "--port", address.split(":")[1])
    worker.wait_until(lambda: "ready" in worker.stdout)
    worker.signal(signal.SIGINT)
    assert worker.finish().returncode == -signal.SIGINT


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["dispatcher", "--port", "{busy}"], "cannot listen on port"),
        (["dispatcher", "--port", "70000"], "70000"),
        (["worker", "--dispatcher", "localhost"], "must be HOST:PORT"),
        (["worker", "--host", "localhost:80"], "with no port"),
    ],
)
def test_wrong_addresses_are_refused(start, arguments, cause):
    with socket.create_server(("localhost", 0)) as busy:
        arguments = [word.format(busy=busy.getsockname()[1]) for word in arguments]
        assert_refused(start("service", command, "service", *arguments).finish(), cause)
