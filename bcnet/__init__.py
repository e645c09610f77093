"""Turn recorded driving into a network that steers. See docs/api.md.

Names are imported on first use, as TensorFlow takes seconds to load.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "BcnetError": "errors",
    "DataOptions": "options",
    "TrainOptions": "options",
    "convert": "records",
    "read_data": "records",
    "make_datasets": "pipeline.datasets",
    "build_model": "models.build",
    "load_model": "models.files",
    "train": "training.job",
    "evaluate": "evaluation",
    "load_pilot": "driving.pilot",
    "drive": "driving.server",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bcnet' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bcnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
