"""The model, optimiser and pipelines of one run, put together under a strategy."""

import contextlib
import dataclasses
import secrets
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import xxhash

from bcnet.errors import BcnetError
from bcnet.models.build import build_model
from bcnet.models.files import load_model
from bcnet.models.networks import NETWORKS
from bcnet.options import TrainOptions
from bcnet.pipeline.device import DeviceStage
from bcnet.pipeline.examples import select_examples, with_data_defaults
from bcnet.pipeline.stages import Stages
from bcnet.records import Data
from bcnet.training.checkpoint import Checkpoint, Progress
from bcnet.training.cluster import Cluster
from bcnet.training.forward import Forward
from bcnet.training.optimizer import make_optimizer
from bcnet.training.precision import choose_arithmetic
from bcnet.training.step import Stepper

_DROPOUT, _FINE_TUNING_RATE = 0.2, 0.0001
_DEVICE_CACHE_SHARE = 0.4
# These change where or how fast a run works, and never its weights.
_INCIDENTAL = ("cache", "data_service", "save_history", "tensorboard", "profile", "worker_timeout")


class Session:
    """Everything that `Loop` drives. It resumes `checkpoint` if that is of the same run."""

    def __init__(
        self,
        data: Data,
        validation: Data | None,
        options: TrainOptions,
        cluster: Cluster,
        base_model: str | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.cluster = cluster
        base = self._load_base(base_model, data, options) if base_model else None
        options = with_data_defaults(options, data)
        if base:
            options = dataclasses.replace(options, throttle=base.signature.outputs == 2)
        self.selection = selection = select_examples(data, validation, options)
        network = NETWORKS.get(base.model.name if base else options.model, NETWORKS["nvidia"])
        view = base.view if base else network.view(data.frame_size, options.crop)
        self.stages = Stages(
            selection,
            view,
            options,
            worker=cluster.worker,
            workers=cluster.workers,
            replicas=cluster.local_replicas,
            workers_on_this_machine=cluster.members.workers_on_this_machine,
        )
        rate = _FINE_TUNING_RATE if base else network.learning_rate
        self.epochs = options.epochs or network.epochs
        options = dataclasses.replace(
            options,
            model=options.model if not base or base.model.name not in NETWORKS else base.model.name,
            crop=(view.top, view.bottom),
            batch_size=self.stages.batch_size,
            epochs=self.epochs,
            learning_rate=rate if options.learning_rate is None else options.learning_rate,
            dropout=_DROPOUT if options.dropout is None and not base else options.dropout,
        )
        settings = dataclasses.asdict(options)
        self.identity = {
            "data": data.digest(),
            "validation data": selection.validation.data.digest(),
            "base model": _digest(base.model) if base else None,
            "devices": cluster.strategy.num_replicas_in_sync,
            **{name: value for name, value in settings.items() if name not in _INCIDENTAL},
        }
        cluster.require_agreement(self.identity)
        del self.identity["seed"]
        # What is cached decides the order of an epoch.
        streamed = len(self.stages.training.examples) - self.stages.training.cached
        self.identity["cache size"] = int(cluster.total(np.array([streamed], float))[0])
        self.not_resumed = checkpoint and checkpoint.difference(self.identity, options.seed)
        """What differs from the checkpoint's run, if anything does."""
        resumed = None if self.not_resumed else checkpoint
        seed = options.seed
        if seed is None:
            seed = int(cluster.broadcast(b"%d" % secrets.randbelow(2**31)))
        self.progress = resumed.progress if resumed else Progress(seed)
        self.options = dataclasses.replace(options, seed=self.progress.seed)
        self._assemble(base)
        for variable, value in zip(
            self.variables, resumed.variables if resumed else (), strict=bool(resumed)
        ):
            variable.assign(value)

    def _load_base(self, path: str, data: Data, options: TrainOptions) -> Forward:
        with self.cluster.strategy.scope():
            base = Forward(load_model(path), path)
        base.signature.require(data.frame_size, data.steering_unit, path)
        if options.crop not in (None, (base.view.top, base.view.bottom)):
            raise BcnetError(
                f"{path}: its crop is {base.view.top}:{base.view.bottom} and cannot change"
            )
        if options.throttle and base.signature.outputs == 1:
            raise BcnetError(f"{path}: has no throttle output, and fine-tuning cannot add one")
        for layer in base.model.layers:
            layer.dtype_policy = "float32"
            if isinstance(layer, keras.layers.Dropout) and options.dropout is not None:
                layer.rate = options.dropout
        return base

    def _assemble(self, base: Forward | None) -> None:
        options, view = self.options, self.stages.training.view
        unit = self.selection.training.data.steering_unit
        with self.cluster.strategy.scope():
            self.forward = base or Forward(
                build_model(
                    options.model,
                    view,
                    dropout=options.dropout or 0.0,
                    throttle=options.throttle,
                    steering_unit=unit,
                    seed=options.seed,
                )
            )
            self.arithmetic = choose_arithmetic(options.precision, self.forward.multiply_adds)
            self.optimizer = make_optimizer(
                options, self.epochs * self.stages.steps, self.arithmetic
            )
        stage = DeviceStage.for_training(options, view, unit, *self.forward.levels)
        self.examples_per_epoch = len(self.selection.training) * stage.copies
        self.stepper = Stepper(
            self.forward, stage, self.optimizer, self.arithmetic, self.cluster, self.progress.seed
        )
        self.variables = [*self.forward.model.weights, *self.optimizer.variables]
        host = self.stages.training
        if host.cached == len(host.examples) and 0 < host.cache_bytes <= device_cache_bytes():
            host.resident = True
            with self.cluster.strategy.scope():
                self.stepper.resident_crops = tf.Variable(
                    tf.zeros((host.cached, *view.shape), tf.uint8), trainable=False
                )

    def finish_caching(self, *, progress: bool) -> None:
        self.stages.wait_until_cached(progress=progress)
        if self.stepper.resident_crops is not None:
            self.stepper.resident_crops.assign(self.stages.training.cache.read())

    def training_batches(self) -> Any:
        epoch, skip = divmod(self.progress.step, self.stages.steps)
        key = tf.constant([self.progress.seed, -1 - self.cluster.worker], tf.int64)
        seeds = tf.random.stateless_uniform([self.epochs + 1], key, 1, 2**31, tf.int64)[epoch:]
        seeds = tf.data.Dataset.from_tensor_slices(seeds)
        return self.cluster.feed(
            self.stages.training.epochs(seeds, steps=self.stages.steps, skip=skip)
        )

    def validation_batches(self) -> Any:
        host = self.stages.validation
        return self.cluster.feed(host.epochs(tf.data.Dataset.range(1), steps=max(1, host.steps)))

    def checkpoint(self) -> Checkpoint:
        values = [variable.numpy() for variable in self.variables]
        return Checkpoint(self.identity, self.progress, values)

    def adopt_final_weights(self) -> None:
        """Give the model what is to be saved: the moving average, if there is one."""
        with self.cluster.strategy.scope():
            self.optimizer.finalize_variable_values(self.forward.model.trainable_variables)

    @contextlib.contextmanager
    def previewing_final_weights(self) -> Iterator[None]:
        current = self.forward.model.get_weights()
        self.adopt_final_weights()
        yield
        self.forward.model.set_weights(current)

    def profiler(self, wanted: bool) -> contextlib.AbstractContextManager:
        if wanted and self.options.profile and self.cluster.is_chief:
            return tf.profiler.experimental.Profile(self.options.profile)
        return contextlib.nullcontext()


def device_cache_bytes() -> int:
    """The room for decoded crops on each GPU. A CPU reads the host's cache where it is."""
    if not tf.config.get_visible_devices("GPU"):
        return 0
    # TensorFlow has no public call that tells a GPU's memory.
    from tensorflow.python.client.device_lib import list_local_devices

    sizes = [device.memory_limit for device in list_local_devices() if device.device_type == "GPU"]
    return int(min(sizes) * _DEVICE_CACHE_SHARE)


def _digest(model: keras.Model) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(weights.tobytes() for weights in model.get_weights()))
