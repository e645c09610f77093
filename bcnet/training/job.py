"""The main job: from recordings or shards to a saved model."""

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING

from bcnet import hardware, startup, storage
from bcnet.models.files import require_model_file, require_suffix, save_model
from bcnet.options import TrainOptions
from bcnet.records import read_data
from bcnet.records.sources import Paths, find_sources
from bcnet.training.checkpoint import SUFFIX, Checkpoint, read_checkpoint
from bcnet.training.result import Performance, TrainResult, claim_outputs
from bcnet.training.tf_config import read_tf_config

if TYPE_CHECKING:
    from bcnet.training.cluster import Cluster
    from bcnet.training.loop import Loop
    from bcnet.training.session import Session


def train(
    inputs: Paths,
    output: storage.PathLike = "model.keras",
    options: TrainOptions | None = None,
    *,
    validation: Paths | None = None,
    base_model: storage.PathLike | None = None,
    progress: bool = False,
) -> TrainResult:
    """Train a steering model and save it. Called again after an interruption, it resumes.

    Args:
        inputs: Shard folders, recordings or their logs.
        output: A `.keras` or `.h5` file. It may be `base_model`.
        validation: Data to validate on, in place of a share of `inputs`.
        base_model: A saved model to fine-tune.
    """
    started = time.perf_counter()
    options, output = options or TrainOptions(), os.fspath(output)
    base = os.fspath(base_model) if base_model else None
    members, checkpoint_path = read_tf_config(), output + SUFFIX
    with contextlib.ExitStack() as stack:
        # The import takes seconds: mistakes in the paths are reported before it, and the data
        # is converted during it.
        stack.enter_context(claiming_paths(validation, output, options, base))
        find_sources(inputs)
        checkpoint = read_checkpoint(checkpoint_path) if members.worker == 0 else None
        with startup.importing_tensorflow():
            data = read_data(inputs, sharded=True, progress=progress)
            held_out = (
                read_data(validation, sharded=True, progress=progress) if validation else None
            )
        from bcnet.training.cluster import join_cluster
        from bcnet.training.loop import Diverged, Loop
        from bcnet.training.session import Session

        cluster = join_cluster(members, options.worker_timeout)
        stack.enter_context(cluster.explaining_failures())
        checkpoint = _share(checkpoint, cluster)
        with startup.tracing():
            session = Session(data, held_out, options, cluster, base, checkpoint)
        # Each worker chose by its own hardware, and float16 changes what they exchange.
        cluster.require_agreement({"precision": session.arithmetic.precision})
        if checkpoint and progress and cluster.is_chief:
            print(_resumption(checkpoint_path, session), file=sys.stderr)
        loop = Loop(
            session,
            lambda content: storage.write_whole(checkpoint_path, content),
            show=progress and cluster.is_chief,
        )
        try:
            loop.run()
        except Diverged:
            if cluster.is_chief:
                storage.remove(checkpoint_path)  # it could only lead here again
            cluster.wait_for_all()
            raise
        session.adopt_final_weights()
        result = TrainResult(
            model=session.forward.model,
            output=output,
            history=session.progress.history,
            options=session.options,
            selection=session.selection,
            performance=_performance(session, loop, time.perf_counter() - started),
            base_model=base,
            is_chief=cluster.is_chief,
        )
        if cluster.is_chief:
            save_model(result.model, output)
            result.write_records()
            storage.remove(checkpoint_path)
        cluster.wait_for_all()
    return result


def claiming_paths(
    validation: Paths | None, output: str, options: TrainOptions, base_model: str | None
) -> contextlib.AbstractContextManager:
    """Check a run's paths, other than its inputs. The chief holds its outputs for the block."""
    require_suffix(output)
    if base_model:
        require_model_file(base_model)
    if validation:
        find_sources(validation)
    is_chief = read_tf_config().worker == 0
    return claim_outputs(output, options) if is_chief else contextlib.nullcontext()


def _share(checkpoint: Checkpoint | None, cluster: "Cluster") -> Checkpoint | None:
    """Give every worker the chief's checkpoint, so that they need no common disk."""
    if cluster.workers == 1:
        return checkpoint
    content = cluster.broadcast(checkpoint.to_bytes() if checkpoint else b"")
    return Checkpoint.from_bytes(content, "the chief's checkpoint") if content else None


def _resumption(path: str, session: "Session") -> str:
    if session.not_resumed:
        return f"Starting afresh: {path} is of a run that differs in {session.not_resumed}."
    return f"Resuming from step {session.progress.step:,} of {path}."


def _performance(session: "Session", loop: "Loop", seconds: float) -> Performance:
    cluster, host = session.cluster, session.stages.training
    busy = max(loop.seconds, 1e-9)
    if session.arithmetic.on_gpu:
        devices = f"{cluster.local_replicas} GPU{'s' * (cluster.local_replicas > 1)}"
    else:
        devices = f"{hardware.processor_name()} ({hardware.cores()} cores)"
    return Performance(
        hardware=devices + f" on each of {cluster.workers} workers" * (cluster.workers > 1),
        precision=session.arithmetic.precision,
        images_per_second=loop.examples / busy,
        seconds=seconds,
        waiting_share=loop.seconds_waiting / busy,
        checkpoint_share=loop.seconds_saving / busy,
        cached_share=host.cached / max(len(host.examples), 1),
        peak_memory_bytes=hardware.peak_memory(),
    )
