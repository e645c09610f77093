"""Several devices in one machine. Logical CPUs stand in for GPUs, in a process of their own."""

from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from bcnet.pipeline.host import Batch
from bcnet.training import session as sessions
from bcnet.training.cluster import Cluster, join_cluster
from bcnet.training.tf_config import Membership
from tests.scaling.support import (
    assert_same_training,
    children,
    logical_cpus,
    open_session,
    trained,
)


def mirrored(replicas):
    return Cluster(tf.distribute.MirroredStrategy([f"CPU:{n}" for n in range(replicas)]))


def train_on(shards, replicas, resident=False):
    logical_cpus(replicas)
    cluster = (
        mirrored(replicas) if replicas > 1 else Cluster(tf.distribute.OneDeviceStrategy("CPU"))
    )
    with mock.patch.object(sessions, "device_cache_bytes", lambda: 2**30 * resident):
        session = open_session(shards, cluster, batch_size=64, learning_rate=1e-4, r2=True)
    assert session.stages.training.resident == resident
    for host in (session.stages.training, session.stages.validation):
        assert len(host.examples) % host.batch, "the last batch is to be uneven"
    return trained(session)


@pytest.fixture(scope="module")
def alone(shards, tmp_path_factory):
    with children(tmp_path_factory.mktemp("replicas")) as start:
        return start("alone", train_on, shards, 1).result()


@pytest.mark.parametrize(("replicas", "resident"), [(2, False), (4, False), (2, True)])
def test_replicas_give_the_gradients_weights_and_metrics_of_one(
    start, shards, alone, replicas, resident
):
    assert_same_training(start("run", train_on, shards, replicas, resident).result(), alone)


def step_with_overflow_on_one_replica(shards):
    """Each replica's variables before and after that step."""
    logical_cpus(2)
    cluster = mirrored(2)
    session = open_session(shards, cluster, batch_size=8, precision="mixed_float16")
    session.finish_caching(progress=False)
    batch = next(iter(session.stages.training.epochs(tf.data.Dataset.range(1))))
    wild = batch._replace(targets=batch.targets * [[1], [1], [1], [1e9]])
    dataset = tf.data.Dataset.from_tensors(batch)
    batches = cluster.feed(dataset.repeat(8).concatenate(tf.data.Dataset.from_tensors(wild)))
    variables = [session.optimizer.dynamic_scale, *session.forward.model.trainable_variables]

    def state_after(first, end):
        steps = tf.constant(first, tf.int64), tf.constant(end, tf.int64)
        session.stepper.train(batches, *steps, tf.constant(8.0), tf.constant(0, tf.float64))
        copies = [cluster.strategy.experimental_local_results(v.value) for v in variables]
        return [[copy.numpy() for copy in replica] for replica in zip(*copies, strict=True)]

    return state_after(0, 7), state_after(7, 8), state_after(8, 9)


def test_all_replicas_skip_a_step_that_overflows_on_one(start, shards):
    earlier, before, after = start("run", step_with_overflow_on_one_replica, shards).result()
    assert not np.array_equal(earlier[0][-1], before[0][-1]), "an ordinary step is taken"
    assert len(after) == 2
    for scale, *weights in after:
        assert scale == before[0][0] / 2
        np.testing.assert_equal(weights, before[0][1:])


def autotuning_of_a_feed():
    """Whether each dataset that gets an iterator of its own is tuned."""
    logical_cpus(2)
    tuned, iterate = [], tf.data.Dataset.__iter__

    def note(dataset):
        tuned.append(dataset.options().autotune.enabled)
        return iterate(dataset)

    with mock.patch.object(tf.data.Dataset, "__iter__", note):
        mirrored(2).feed(tf.data.Dataset.from_tensors(Batch(*[tf.zeros(2)] * 4)))
    return tuned


def test_no_replica_has_an_autotuning_thread_to_wait_for(start):
    assert start("run", autotuning_of_a_feed).result() == [False, False]


def strategy_with(gpus):
    with mock.patch.object(tf.config, "get_visible_devices", lambda kind: [object()] * gpus):
        cluster = join_cluster(Membership(), 60)
    return type(cluster.strategy).__name__, cluster.devices[0]


def test_several_gpus_are_mirrored_with_no_flag(start):
    assert start("two", strategy_with, 2).result()[0] == "MirroredStrategy"
    name, device = start("one", strategy_with, 1).result()
    assert name == "OneDeviceStrategy" and "GPU:0" in device
