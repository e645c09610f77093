"""The fastest arithmetic for this hardware and network, by the rule in docs/performance.md."""

import contextlib
import dataclasses
import os
from dataclasses import dataclass

import tensorflow as tf

from bcnet import hardware

# On a CPU, a network with fewer multiply-adds an image spends more on casts than it saves.
_SMALL_NETWORK = 10_000_000
_DTYPES = {"float32": tf.float32, "mixed_bfloat16": tf.bfloat16, "mixed_float16": tf.float16}


@dataclass(frozen=True)
class Arithmetic:
    """How the step is computed. It changes the speed and the rounding, never the network."""

    precision: str = "float32"
    block: tuple[int, int] = (1, 1)
    """How many output pixels, down and across, the first convolution computes as one."""
    on_gpu: bool = False
    """Leave the fusing to XLA, which is fast on a GPU and very slow for convolutions on a CPU."""

    lanes: int = 1
    """Pieces of a batch that run side by side, each on one core."""

    @property
    def dtype(self) -> tf.DType:
        return _DTYPES[self.precision]

    @property
    def vector_core(self) -> bool:
        """Whether each operation has one core, with bfloat16 vectors and no matrix units."""
        return self.dtype == tf.bfloat16 and self.block == (1, 2) and self.lanes > 1


def choose_arithmetic(precision: str, multiply_adds: int) -> Arithmetic:
    gpus = tf.config.get_visible_devices("GPU")
    details = map(tf.config.experimental.get_device_details, gpus)
    capability = min((gpu.get("compute_capability", (0, 0)) for gpu in details), default=None)
    arithmetic = arithmetic_for(precision, multiply_adds, capability, hardware.bfloat16_units())
    threads = tf.config.threading
    if not gpus and threads.get_intra_op_parallelism_threads() == 1:
        return dataclasses.replace(
            arithmetic, lanes=threads.get_inter_op_parallelism_threads() or 1
        )
    return arithmetic


def keep_kernels() -> None:
    """By default, oneDNN's weight gradients are set up anew on every step to save some memory."""
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "false")


def prefer_lanes() -> None:
    """Give each core its own piece of the batch, unless TensorFlow's threads are already set.

    That beats splitting every operation among a few cores. With many, the pieces get too small.
    """
    threads = tf.config.threading
    chosen = (
        threads.get_intra_op_parallelism_threads() or threads.get_inter_op_parallelism_threads()
    )
    if hardware.cores() in (2, 4) and not chosen and not tf.config.list_physical_devices("GPU"):
        with contextlib.suppress(RuntimeError):  # TensorFlow has started
            threads.set_intra_op_parallelism_threads(1)
            threads.set_inter_op_parallelism_threads(hardware.cores())


def arithmetic_for(
    precision: str, multiply_adds: int, gpu_capability: tuple[int, int] | None, units: str | None
) -> Arithmetic:
    if gpu_capability is not None:
        if precision == "auto":
            by_generation = {8: "mixed_bfloat16", 7: "mixed_float16"}
            precision = by_generation.get(min(gpu_capability[0], 8), "float32")
        return Arithmetic(precision, on_gpu=True)
    if precision == "auto":
        precision = "mixed_bfloat16" if units and multiply_adds >= _SMALL_NETWORK else "float32"
    if precision == "mixed_bfloat16" and units:
        return Arithmetic(precision, block=(2, 2) if units == "amx" else (1, 2))
    return Arithmetic(precision)
