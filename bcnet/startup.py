"""Process-wide settings for programs that own their process, such as our commands."""

import gc
import logging
import os
import sys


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
    """Import TensorFlow without the collector rescanning its objects as they pile up."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    gc.disable()
    try:
        import keras  # noqa: F401
        import tensorflow  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()
