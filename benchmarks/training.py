"""Tables of training speed: the input alone, the step alone and end to end."""

import importlib.util
import json
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.contenders.work import BATCH, Figures
from benchmarks.harness import (
    ROOT,
    Bench,
    Contender,
    Table,
    command,
    compare,
    contender_arguments,
    fresh,
    output_of,
    started,
)

HAS_TORCH = importlib.util.find_spec("torch") is not None
HAS_DALI = bool(importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali"))
HAS_GPU = shutil.which("nvidia-smi") is not None
_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "CUDA_VISIBLE_DEVICES": "",
}
# Slow contenders get fewer rows. That counts against bcnet, whose fixed costs are the largest.
_FEWER_ROWS = 600


def _fits(env: dict[str, str], **work: object) -> dict[str, Contender]:
    contenders = {
        "bcnet": fresh("ours.fit", env, **work),
        "generator baseline": fresh("keras_peers.generator_fit", env, **work),
        "tf.data tutorial": fresh("keras_peers.tutorial_fit", env, **work),
        "everything in NumPy": fresh("keras_peers.numpy_fit", env, **work),
    }
    if HAS_TORCH:
        contenders["PyTorch, compiled"] = fresh("pytorch.fit", env, compiled=True, **work)
    return contenders


def end_to_end(bench: Bench) -> Iterator[Table]:
    contenders = _fits({}, recording=bench.recording, network="nvidia", epochs=bench.epochs)
    table = Table("`nvidia`, end to end", "images/s", also=("peak MB",))
    yield compare(table, contenders, bench.repeats)


def without_bfloat16(bench: Bench) -> Iterator[Table]:
    contenders = _fits(_AVX2, recording=bench.resized(_FEWER_ROWS), network="nvidia", epochs=2)
    yield compare(
        Table("`nvidia`, end to end, capped at AVX2", "images/s"), contenders, bench.repeats
    )


def pooled(bench: Bench) -> Iterator[Table]:
    fits = _fits({}, recording=bench.recording, network="pooled", epochs=3)
    contenders = {name: fits[name] for name in ("bcnet", "generator baseline")}
    yield compare(Table("`pooled`, end to end", "images/s"), contenders, bench.repeats)


def time_to_drive(bench: Bench) -> Iterator[Table]:
    flags = f"--flagfile={ROOT / 'compact.flags'}"
    contenders = {
        "bcnet-train, `compact`": command("train", flags, "-i", bench.recording),
        "generator baseline, 5 epochs": fresh(
            "keras_peers.generator_fit",
            recording=bench.recording,
            network="nvidia",
            epochs=5,
            output="model.keras",
        ),
    }
    yield compare(Table("From the command to a saved model", "seconds"), contenders, bench.repeats)


def step(bench: Bench) -> Iterator[Table]:
    for batch in (BATCH, 1024) if HAS_GPU else (BATCH,):
        work = {"recording": bench.resized(100), "network": "nvidia", "batch": batch}
        contenders = {
            "bcnet": fresh("ours.step", **work),
            "bcnet with no strategy": fresh("ours.step", strategy=False, **work),
            "Keras, float32": fresh("keras_peers.step", tuned=False, **work),
            "Keras, mixed precision": fresh("keras_peers.step", tuned=True, **work),
        }
        if HAS_TORCH:
            contenders["PyTorch"] = fresh("pytorch.step", compiled=False, **work)
            contenders["PyTorch, compiled"] = fresh("pytorch.step", compiled=True, **work)
        table = Table(f"`nvidia`, the step alone, batch {batch}", "images/s")
        yield compare(table, contenders, bench.repeats)


def precision(bench: Bench) -> Iterator[Table]:
    contenders = {
        f"`{network}`, {name}": fresh(
            "ours.step", recording=bench.resized(100), network=network, precision=name
        )
        for network in ("nvidia", "pooled", "compact")
        for name in ("float32", "mixed_bfloat16", *["mixed_float16"] * HAS_GPU)
    }
    yield compare(
        Table("The step by precision", "images/s", ratios=False), contenders, bench.repeats
    )


def input_alone(bench: Bench) -> Iterator[Table]:
    for recording, epochs, title in (
        (bench.recording, 1, "Input alone, first pass"),
        (bench.resized(17_600), 1, "Input alone, first pass of a long recording"),
        (bench.recording, 5, "Input alone, five epochs"),
    ):
        work = {"recording": recording, "epochs": epochs}
        contenders = {
            "bcnet": fresh("ours.input_alone", cache=epochs > 1, **work),
            "Pillow generator": fresh("keras_peers.generator_input", **work),
            "tf.data tutorial": fresh("keras_peers.tutorial_input", cache=False, **work),
        }
        if epochs > 1:
            contenders["tf.data `cache()`"] = fresh(
                "keras_peers.tutorial_input", cache=True, **work
            )
        if HAS_TORCH:
            contenders["PyTorch `DataLoader`"] = fresh("pytorch.input_alone", **work)
        if HAS_DALI:
            contenders["DALI on the CPU"] = fresh("decoding.dali_input", **work)
        yield compare(Table(title, "images/s"), contenders, bench.repeats)


def workers(bench: Bench) -> Iterator[Table]:
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if len(cores) < 2:
        return
    work = {"recording": bench.resized(_FEWER_ROWS), "network": "nvidia", "epochs": 4}

    def job(count: int, batch: int) -> Figures:
        addresses = [f"localhost:{_free_port()}" for _ in range(count)]
        arguments = contender_arguments("ours.fit", batch_size=batch, **work)
        with ExitStack() as stack:
            processes = []
            for index in range(count):
                config = {
                    "cluster": {"worker": addresses},
                    "task": {"type": "worker", "index": index},
                }
                env = {"TF_CONFIG": json.dumps(config), "CUDA_VISIBLE_DEVICES": ""}
                processes.append(stack.enter_context(started(arguments, env, cores[index])))
            figures, *_ = (json.loads(output_of(process)) for process in processes)
        return {"images/s": figures["images/s in steps"]}

    contenders: dict[str, Contender] = {
        f"two workers, batch {BATCH} each": lambda: job(2, 2 * BATCH),
        f"two workers, batch {BATCH} in all": lambda: job(2, BATCH),
        f"one worker, batch {BATCH}": lambda: job(1, BATCH),
    }
    yield compare(Table("`nvidia`, one core a worker", "images/s"), contenders, bench.repeats)


def _free_port() -> int:
    with socket.create_server(("localhost", 0)) as server:
        return server.getsockname()[1]
