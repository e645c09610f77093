"""Readers for recordings on disk. They return one table, open no image and need no TensorFlow."""

from bcnet.logs.find import find_recording, passed_over_logs, read_log
from bcnet.logs.table import Log

__all__ = ["Log", "find_recording", "passed_over_logs", "read_log"]
