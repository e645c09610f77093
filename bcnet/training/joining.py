"""Bringing a job's workers together under one strategy, or saying why they cannot be."""

import contextlib
import signal
import threading
import time

import tensorflow as tf

# The strategy has no public way to limit its waits, nor to compare workers before it exchanges.
from tensorflow.compiler.xla.tsl.protobuf.coordination_config_pb2 import CoordinatedJob
from tensorflow.python.eager.context import context

from bcnet import ports
from bcnet.errors import BcnetError
from bcnet.training.tf_config import Membership

# Machines start at different times, so joining may take this many timeouts.
_PATIENCE_AT_START = 5
_POLL_SECONDS = 0.2


def join_workers(members: Membership, gpus: int, timeout: float) -> tf.distribute.Strategy:
    patience = _PATIENCE_AT_START * timeout
    _wait_for_ports(members, patience)
    context().configure_coordination_service(
        service_type="standalone",
        service_leader="/job:worker/replica:0/task:0",
        cluster_register_timeout_in_ms=int(patience * 1000),
        heartbeat_timeout_in_ms=int(timeout * 1000),
        coordinated_jobs=[CoordinatedJob(name="worker", num_tasks=members.workers)],
    )
    # Without the barrier, the chief waits for ever.
    context().coordination_service.cluster_register_with_barrier = True
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec({"worker": list(members.addresses)}),
        task_type="worker",
        task_id=members.worker,
        num_accelerators={"GPU": gpus},
    )
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
        _require_equal_devices(members, len(strategy.extended.worker_devices), patience)
    except tf.errors.OpError:
        raise BcnetError(
            "TF_CONFIG: the workers could not join each other. Check that all still run, with the "
            "same cluster and an index of their own, and that nothing else uses their ports."
        ) from None
    except RuntimeError:
        raise BcnetError(
            "TF_CONFIG: workers must join before the process does any other TensorFlow work"
        ) from None
    finally:
        _reclaim_sigterm()
    return strategy


def _wait_for_ports(members: Membership, patience: float) -> None:
    """Wait for the others here, as TensorFlow's wait names nobody and is deaf to signals."""
    deadline = time.monotonic() + patience
    missing = list(members.addresses)
    with ports.listen(*ports.split_address(missing.pop(members.worker))):
        while missing:
            if ports.answers(missing[0]):
                del missing[0]
            elif time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            else:
                raise BcnetError(
                    f"TF_CONFIG: the worker at {missing[0]} did not join within {patience:g} s. "
                    "Check that it runs and can be reached, or raise --worker-timeout."
                )


def _require_equal_devices(members: Membership, devices: int, patience: float) -> None:
    """The strategy takes this for granted, and without it no exchange can finish."""
    context().set_config_key_value(f"devices/{members.worker}", str(devices))
    counts = [
        int(context().get_config_key_value(f"devices/{worker}", int(patience * 1000)))
        for worker in range(members.workers)
    ]
    if len(set(counts)) > 1:
        # The chief holds the counts, so it must outlast every reader.
        with contextlib.suppress(tf.errors.OpError):
            context().wait_at_barrier("devices", int(patience * 1000))
        raise BcnetError(
            f"every worker needs the same number of GPUs, but their devices number {counts}. "
            "Hide some with CUDA_VISIBLE_DEVICES."
        )


def _reclaim_sigterm() -> None:
    """TensorFlow's server installs a handler that only takes a note."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM) or signal.SIG_DFL)
