"""A model made ready to steer. Importing this module loads no TensorFlow."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from bcnet import storage
from bcnet.driving.runtimes import export_format, load_runtime
from bcnet.models.files import load_model
from bcnet.models.signature import Signature
from bcnet.rig import NORMALISED, SIMULATOR

if TYPE_CHECKING:
    import keras

ModelLike: TypeAlias = "storage.PathLike | keras.Model | Pilot"

BATCH_SIZE = 32


@dataclass(frozen=True)
class Pilot:
    """Frames in, steering out, whatever runs the network."""

    signature: Signature
    run: Callable[[np.ndarray], np.ndarray]
    """The runtime: from 1 to `BATCH_SIZE` uint8 frames to one row of outputs each."""
    name: str = "the model"
    """For messages."""
    model: "keras.Model | None" = None
    """The network itself, unless it is an export."""

    def predict(self, frames: np.ndarray) -> np.ndarray:
        """RGB uint8 `(n, height, width, 3)` to float32 `(n, outputs)`, with steering first."""
        outputs = np.empty((len(frames), self.signature.outputs), np.float32)
        for start in range(0, len(frames), BATCH_SIZE):
            outputs[start : start + BATCH_SIZE] = self.run(frames[start : start + BATCH_SIZE])
        return outputs


def require_simulator_model(pilot: Pilot) -> None:
    pilot.signature.require(SIMULATOR.frame_size, NORMALISED, f"{pilot.name} in the simulator")


def load_pilot(model: ModelLike) -> Pilot:
    """From a Keras model, its file or an export. The first frame is as quick as the rest."""
    if isinstance(model, Pilot):
        return model
    if not isinstance(model, str | os.PathLike):
        pilot = _keras_pilot(model, "the model")
    elif format := export_format(model):
        pilot = Pilot(*load_runtime(model, format), name=os.fspath(model))
    else:
        pilot = _keras_pilot(load_model(model), os.fspath(model))
    # Runtimes choose their kernels and allocate during the first calls.
    for _ in range(3):
        pilot.predict(np.zeros((1, *pilot.signature.frame_size, 3), np.uint8))
    return pilot


def _keras_pilot(model: "keras.Model", name: str) -> Pilot:
    import tensorflow as tf

    signature = Signature.of(model, name)

    @tf.function(autograph=False)
    def forward(frames: tf.Tensor) -> tf.Tensor:
        return tf.cast(model(tf.cast(frames, tf.float32), training=False), tf.float32)

    graph = forward.get_concrete_function(tf.TensorSpec((None, *signature.frame_size, 3), tf.uint8))
    return Pilot(signature, lambda frames: graph(tf.constant(frames)).numpy(), name, model)
