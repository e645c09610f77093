"""The settings of a dataset and of a training run. Each field is a flag of `bcnet-train`.

A default of None follows the data, the network or the hardware. Needs no NumPy, so that
`--help` is instant.
"""

import dataclasses
import math
import re
from dataclasses import dataclass
from typing import Any

from bcnet.errors import BcnetError
from bcnet.models.networks import NETWORKS
from bcnet.ports import split_address
from bcnet.rig import CAMERAS

PRECISIONS = ("auto", "float32", "mixed_bfloat16", "mixed_float16")


def _option(default: Any, help: str, **rule: Any) -> Any:
    """A field with its help text, and the `choices` or `between` that it must satisfy."""
    return dataclasses.field(default=default, metadata={"help": help, **rule})


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which examples an epoch holds, and how they are prepared."""

    batch_size: int = _option(
        64, "examples per step over all devices, mirror images included", between=(1, 65_536)
    )
    seed: int | None = _option(
        None, "makes a run repeat exactly on the CPU (default: random)", between=(0, 2**63 - 1)
    )
    cameras: tuple[str, ...] = _option(CAMERAS, "cameras to train on, or 'all'")
    mirror: bool = _option(True, "also show each image mirrored, with its steering negated")
    correction: float | None = _option(
        None,
        "steering added for the left camera and subtracted for the right "
        "(default: 0.074, from the geometry)",
        between=(0, 1),
    )
    crop: tuple[int, int] | None = _option(
        None, "rows of the frame to keep, as TOP:BOTTOM (default: by network and frame size)"
    )
    smoothing: float | None = _option(
        None,
        "seconds over which steering is smoothed, a Gaussian's sigma; 0 is off "
        "(default: 0.3 for the simulator, else 0.1)",
        between=(0, 5),
    )
    min_speed: float = _option(
        2.0,
        "drop frames slower than this many mph, and those spent reversing; 0 keeps all",
        between=(0, 200),
    )
    shift: int | None = _option(
        None,
        "shift images sideways by up to this many pixels and steer back; 0 is off "
        "(default: 24 for the simulator, else 0)",
        between=(0, 1024),
    )
    lighting: float = _option(
        0.3, "vary brightness by up to this share; 0 is off", between=(0, 0.9)
    )
    throttle: bool = _option(False, "also learn the throttle, as a second output")
    validation_share: float = _option(
        0.2, "share of rows held out when there is no validation data", between=(0, 0.9)
    )
    cache: str = _option("auto", "memory for decoded images: auto, off, or a size such as 2GB")
    decoder: str = _option(
        "tensorflow", "what decodes JPEGs; dali uses the GPU", choices=("tensorflow", "dali")
    )
    data_service: str | None = _option(
        None, "HOST:PORT of a bcnet-service dispatcher that is to read and decode"
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, rule = getattr(self, field.name), field.metadata
            name = field.name.replace("_", "-")
            if value is None:
                continue
            if "choices" in rule and value not in rule["choices"]:
                raise BcnetError(
                    f"{name} must be one of {', '.join(rule['choices'])}, not {value!r}"
                )
            if "between" in rule and not rule["between"][0] <= value <= rule["between"][1]:
                raise BcnetError(
                    "{} must be from {} to {}, not {}".format(name, *rule["between"], value)
                )
        if not self.cameras or not set(self.cameras) <= set(CAMERAS):
            raise BcnetError(f"cameras must be among {', '.join(CAMERAS)}, not {self.cameras!r}")
        if self.crop and not 0 <= self.crop[0] < self.crop[1]:
            raise BcnetError("the crop {}:{} keeps no rows; give TOP:BOTTOM".format(*self.crop))
        if self.data_service and self.decoder != "tensorflow":
            raise BcnetError("data-service decodes on its own workers, so decoder cannot be dali")
        if self.data_service:
            split_address(self.data_service.removeprefix("grpc://"), "data-service")
        self.cache_bytes()

    def cache_bytes(self) -> int | None:
        """The size that was asked for, or None for `auto`."""
        if self.cache == "auto":
            return None
        if self.cache in ("off", "0"):
            return 0
        size = re.fullmatch(r"(\d+\.?\d*) ?([KMGT])(I?)B?", self.cache.upper())
        if not size:
            raise BcnetError(f"cache must be auto, off or a size such as 2GB, not {self.cache!r}")
        return int(float(size[1]) * (1024 if size[3] else 1000) ** ("KMGT".index(size[2]) + 1))


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DataOptions):
    """The network, and how it learns."""

    model: str = _option("nvidia", "the network; a base model's own wins", choices=tuple(NETWORKS))
    epochs: int | None = _option(
        None, "passes over the data (default: by network)", between=(1, 100_000)
    )
    dropout: float | None = _option(
        None, "share of units dropped (default: 0.2, or the base model's)", between=(0, 0.99)
    )
    optimizer: str = _option("adam", "Keras's optimiser", choices=("adam", "adamw", "lamb"))
    learning_rate: float | None = _option(
        None,
        "at the start (default: 0.001 for nvidia, and 0.0001 with a base model)",
        between=(0, math.inf),
    )
    schedule: str = _option("cosine", "how the rate changes", choices=("cosine", "constant"))
    weight_decay: float | None = _option(None, "(default: 0.004 for adamw)", between=(0, 10))
    weight_averaging: bool = _option(False, "validate and save a moving average of the weights")
    r2: bool = _option(False, "also report R² on the validation data")
    precision: str = _option("auto", "of the arithmetic; weights stay float32", choices=PRECISIONS)
    save_history: bool = _option(False, "also write the loss plot and the pickled history")
    tensorboard: str | None = _option(None, "folder for TensorBoard logs")
    profile: str | None = _option(None, "folder for a profiler trace of some steps")
    worker_timeout: float = _option(
        60.0, "seconds after which a silent worker counts as lost", between=(1, 86_400)
    )
