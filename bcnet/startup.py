"""Starting TensorFlow quickly and quietly."""

import contextlib
import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterator

from bcnet.threads import in_background

# Keras imports these if they are installed, for features that no command uses.
_OPTIONAL = ("matplotlib", "pandas", "scipy", "sklearn", "jax", "torch", "IPython", "cv2")
_SWITCH_SECONDS = 0.0002

_unwanted: list[str] = []


def skip_optional_imports() -> None:
    """For a command. A program that calls the API may want those features."""
    _unwanted[:] = _OPTIONAL


def silence_native_notices() -> None:
    """Discard what native libraries print, and keep Python's own standard error.

    TensorFlow writes notices straight to descriptor 2, whatever its log level.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    for name in ("tensorflow", "absl", "matplotlib"):
        logging.getLogger(name).addFilter(lambda record: False)
    sys.stderr.flush()
    sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def import_tensorflow() -> None:
    if "keras" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Cloud Storage reads 64 MB ahead by default, and a run of records is about 1 MB.
    os.environ.setdefault("GCS_READ_CACHE_BLOCK_SIZE_MB", "1")
    hidden = [name for name in _unwanted if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with _not_collecting():
            importlib.import_module("tensorflow")
            importlib.import_module("keras")
            gc.freeze()
    finally:
        for name in hidden:
            del sys.modules[name]


@contextlib.contextmanager
def importing_tensorflow() -> Iterator[None]:
    """Import TensorFlow on another thread while the block runs."""
    # NumPy loads this lazily, and it then walks the table of types that TensorFlow adds to.
    importlib.import_module("numpy.ma")
    imported = in_background(import_tensorflow)
    with _switching_often():
        yield
    imported.result()


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    """For a block that builds graphs while another thread decodes."""
    with _not_collecting(), _switching_often():
        yield


@contextlib.contextmanager
def _not_collecting() -> Iterator[None]:
    """Keep the collector from rescanning long-lived objects as they pile up."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextlib.contextmanager
def _switching_often() -> Iterator[None]:
    """Otherwise a thread that reads files waits 5 ms, every time, for a busy one to let go."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
