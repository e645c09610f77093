"""What a finished run knows, and the files that it writes beside the model."""

import contextlib
import dataclasses
import importlib
import io
import json
import os
import pickle
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bcnet import storage
from bcnet.options import TrainOptions
from bcnet.pipeline.examples import Selection
from bcnet.training import checkpoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LOSS_LABELS = {"loss": "training (augmented)", "val_loss": "validation"}

_INPUT_BOUND_SHARE = 0.1


@dataclass(frozen=True)
class Performance:
    hardware: str
    precision: str
    images_per_second: float
    """Examples over the time spent on steps, mirror images included."""
    seconds: float
    """The whole run, from reading the data."""
    waiting_share: float
    """Of the time spent on steps, how much went on waiting for input."""
    checkpoint_share: float
    cached_share: float
    peak_memory_bytes: int

    @property
    def limit(self) -> str:
        return "input" if self.waiting_share > _INPUT_BOUND_SHARE else "compute"


@dataclass(frozen=True)
class TrainResult:
    """What `train` returns."""

    model: Any
    """The trained `keras.Model`."""
    output: str
    history: dict[str, list[float]]
    """`loss` and `val_loss` for each epoch."""
    options: TrainOptions
    """With every default filled in."""
    selection: Selection
    performance: Performance
    base_model: str | None
    is_chief: bool
    """In a job of several machines, only the chief writes files."""

    def describe(self) -> str:
        options, speed = self.options, self.performance
        training, validation = self.selection.training, self.selection.validation
        figures = ", ".join(f"{name} {values[-1]:.4f}" for name, values in self.history.items())
        return "\n".join(
            [
                f"Trained {self.model.name} for {options.epochs} epoch{'s' * (options.epochs != 1)}"
                f" on {len(training):,} images{', each also mirrored' * options.mirror}, and "
                f"validated on {len(validation):,} (seed {options.seed}).",
                *self.selection.notes(),
                f"{speed.images_per_second:,.0f} images/s in {speed.precision} on {speed.hardware}"
                f"; {speed.seconds:.1f} s in all. The limit was {speed.limit}: steps waited for "
                f"input {speed.waiting_share:.0%} of the time, with {speed.cached_share:.0%} of "
                "the images cached.",
                f"Saved {self.output}: {figures}.",
            ]
        )

    def to_json(self) -> dict[str, Any]:
        training, validation = self.selection.training, self.selection.validation
        packages = ("bcnet", "tensorflow", "keras", "numpy")
        return {
            "settings": {**dataclasses.asdict(self.options), "base_model": self.base_model},
            "data": {
                "training": [part.source for part in training.data.parts],
                "validation": [part.source for part in validation.data.parts],
                "digest": training.data.digest(),
                "frame_size": training.data.frame_size,
                "steering_unit": training.data.steering_unit,
                "training_images": len(training),
                "validation_images": len(validation),
                "dropped_frames": {why: len(rows) for why, rows in self.selection.dropped.items()},
            },
            "versions": {"python": platform.python_version(), **{p: _version(p) for p in packages}},
            "history": self.history,
            "performance": {
                **dataclasses.asdict(self.performance),
                "limit": self.performance.limit,
            },
        }

    def write_records(self) -> None:
        record, *history = companions(self.output, self.options)
        storage.write_whole(record, json.dumps(self.to_json(), indent=1).encode())
        if history:
            storage.write_whole(history[0], pickle.dumps(self.history))
            storage.write_whole(history[1], plot_losses(self.history))


def companions(output: str, options: TrainOptions) -> list[str]:
    """The files that go beside a model."""
    suffixes = [".json", ".history.pkl", ".loss.png"] if options.save_history else [".json"]
    return [os.path.splitext(output)[0] + suffix for suffix in suffixes]


@contextlib.contextmanager
def claim_outputs(output: str, options: TrainOptions) -> Iterator[None]:
    """`storage.claim` for everything that a run writes."""
    folders = filter(None, (options.tensorboard, options.profile))
    logs = [os.path.join(folder, "logs") for folder in folders]
    with contextlib.ExitStack() as stack:
        for path in (output, output + checkpoint.SUFFIX, *companions(output, options), *logs):
            stack.enter_context(storage.claim(path))
        yield


def draw_losses(axes: "Axes", history: dict[str, list[float]]) -> None:
    for name, label in LOSS_LABELS.items():
        if name in history:
            axes.plot(range(1, len(history[name]) + 1), history[name], marker="o", label=label)
    axes.set(xlabel="epoch", ylabel="mean squared error", ylim=(0, None))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def plot_losses(history: dict[str, list[float]]) -> bytes:
    """The loss curves as a PNG."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    draw_losses(axes, history)
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _version(package: str) -> str:
    return getattr(importlib.import_module(package), "__version__", "unknown")
