"""Recordings as sharded TFRecords, and one table over either. Needs no TensorFlow locally."""

from bcnet.records.convert import Conversion, convert
from bcnet.records.data import Data
from bcnet.records.reader import read_data

__all__ = ["Conversion", "Data", "convert", "read_data"]
