"""The plain Python outer loop: epochs, validation, checkpoints and stopping."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

import keras
import numpy as np
import tensorflow as tf

from bcnet import startup
from bcnet.errors import BcnetError, Interrupted
from bcnet.progress import progress_bar
from bcnet.threads import in_background
from bcnet.training.session import Session

_SECONDS_PER_CALL = 0.4
_CHECKPOINT_SECONDS = 6.0
_PROFILED_CALL = 3  # the first calls compile
# `tf.summary.scalar` needs TensorBoard itself. This is the metadata that it would attach.
_SCALAR = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})


class Diverged(BcnetError):
    """The loss or the weights stopped being finite."""


class Loop:
    """Runs a session from its progress to its last epoch. `save` stores a checkpoint's bytes."""

    def __init__(self, session: Session, save: Callable[[bytes], None], *, show: bool) -> None:
        self._session, self._save, self._show = session, save, show
        self._cluster, self._progress = session.cluster, session.progress
        self._signal = 0
        self._calls, self._steps_per_call = 0, 1
        self._saved_at = time.monotonic()
        self._saving: Future[None] | None = None
        self._validation_batches = None
        self.seconds = self.seconds_waiting = self.seconds_saving = 0.0
        """Spent on steps, on waiting for input within them, and on checkpoints."""
        self.examples = 0.0

    def run(self) -> None:
        session, history = self._session, self._progress.history
        with startup.tracing():
            batches = session.training_batches()
            train = session.stepper.train.get_concrete_function(batches, *self._arguments(0))
            train(batches, *self._arguments(0))  # takes no step, but optimises the graph meanwhile
            if len(session.selection.validation):
                self._validation_batches = session.validation_batches()
                session.stepper.predict.get_concrete_function(self._validation_batches)
        session.finish_caching(progress=self._show)
        with (
            self._catching_signals(),
            self._finishing_saves(),
            session.stages.naming_corrupt_shards(),
        ):
            while (epoch := len(history["loss"]) + 1) <= session.epochs:
                self._train_epoch(epoch, lambda end: train(batches, *self._arguments(end)))
                figures = self._validate()
                figures["loss"] = self._progress.epoch_error / session.examples_per_epoch
                self._require_finite(*figures.values(), *session.forward.model.get_weights())
                for name, value in figures.items():
                    history.setdefault(name, []).append(value)
                self._progress.epoch_error = 0.0
                if self._cluster.is_chief:
                    self._log(epoch, figures)

    def _log(self, epoch: int, figures: dict[str, float]) -> None:
        if folder := self._session.options.tensorboard:
            writer = tf.summary.create_file_writer(folder)
            with contextlib.closing(writer), writer.as_default(step=epoch):
                for name, value in figures.items():
                    tf.summary.write(name, value, metadata=_SCALAR)

    def _arguments(self, end: int) -> tuple[tf.Tensor, ...]:
        # The chief carries the running sum, so that a resumed run adds in the same order.
        error = self._progress.epoch_error if self._cluster.is_chief else 0.0
        return (
            tf.constant(self._progress.step, tf.int64),
            tf.constant(end, tf.int64),
            tf.constant(self._session.stages.batch_size, tf.float32),
            tf.constant(error, tf.float64),
        )

    def _train_epoch(self, epoch: int, train_until: Callable[[int], tuple]) -> None:
        session, progress = self._session, self._progress
        steps, examples = session.stages.steps, session.examples_per_epoch
        title = f"Epoch {epoch}/{session.epochs}"
        validated = progress.history.get("val_loss")
        earlier = f", last val_loss {validated[-1]:.4f}" if validated else ""
        done = examples * (progress.step - (epoch - 1) * steps) // steps
        with progress_bar(title, examples, "images", show=self._show, initial=done) as bar:
            while progress.step < epoch * steps:
                taken = min(self._steps_per_call, epoch * steps - progress.step)
                self._calls += 1
                with session.profiler(self._calls == _PROFILED_CALL):
                    start = time.perf_counter()
                    error, waited = map(float, train_until(progress.step + taken))
                    seconds = time.perf_counter() - start
                shared = self._cluster.total(np.array([error, seconds, self._signal]))
                self._require_finite(shared[0])
                progress.step += taken
                progress.epoch_error = float(shared[0])
                self.examples += examples * taken / steps
                self.seconds += seconds
                self.seconds_waiting += waited
                # Every worker sizes its next call from the same figure, so they stay in step.
                pace = taken * _SECONDS_PER_CALL * self._cluster.workers / shared[1]
                self._steps_per_call = max(1, min(int(pace), 8 * self._steps_per_call))
                now_done = examples * (progress.step - (epoch - 1) * steps) // steps
                bar.set_postfix_str(
                    f"loss {shared[0] / max(now_done, 1):.4f}{earlier}", refresh=False
                )
                bar.update(now_done - done)
                done = now_done
                self._checkpoint(stop=bool(shared[2]))

    def _checkpoint(self, *, stop: bool) -> None:
        start = time.monotonic()
        if self._cluster.is_chief and (stop or start - self._saved_at >= _CHECKPOINT_SECONDS):
            self._wait_until_saved()
            content = self._session.checkpoint().to_bytes()
            self._saving = in_background(lambda: self._save(content))  # mostly waits for the disk
            self._saved_at = time.monotonic()
            self.seconds_saving += self._saved_at - start
        if stop:
            self._wait_until_saved()
            self._cluster.wait_for_all()  # the chief has saved by then
            raise Interrupted(
                f"stopped at step {self._progress.step:,} and saved. "
                "Run the same command again to resume.",
                self._signal or signal.SIGTERM,
            )

    def _wait_until_saved(self) -> None:
        if self._saving:
            self._saving.result()

    @contextlib.contextmanager
    def _finishing_saves(self) -> Iterator[None]:
        """However the block ends, no write goes on after it, and none fails unseen."""
        try:
            yield
        finally:
            self._wait_until_saved()

    def _validate(self) -> dict[str, float]:
        session = self._session
        host, everyone = session.stages.validation, session.selection.validation
        if not len(everyone):
            return {}
        outputs = np.zeros(everyone.targets.shape)
        targets = np.zeros(everyone.targets.shape)
        first = len(everyone) * self._cluster.worker // self._cluster.workers
        own = slice(first, first + len(host.examples))
        targets[own] = host.examples.targets
        with session.previewing_final_weights():
            for _ in range(host.steps):
                ids, predicted = map(np.asarray, session.stepper.predict(self._validation_batches))
                outputs[own][ids[ids >= 0]] = predicted[ids >= 0]
        outputs, targets = self._cluster.total(np.stack([outputs, targets]))
        figures = {"val_loss": float(np.mean(np.square(outputs - targets)))}
        if session.options.r2:
            with np.errstate(all="ignore"):
                r2 = float(keras.metrics.R2Score()(targets[:, :1], outputs[:, :1]))
            figures["val_r2"] = r2 if math.isfinite(r2) else 0.0  # steering that never varies
        return figures

    def _require_finite(self, *values: float | np.ndarray) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise Diverged(
                f"the loss stopped being finite after step {self._progress.step:,}, so no model "
                "was written. Try a lower learning rate."
            )

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Let the current steps end, so that they can be saved."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(number: int, _: object) -> None:
            self._signal = number

        earlier = {
            number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
