"""A Keras model as LiteRT, ONNX or a SavedModel, checked in the runtime that will run it."""

from bcnet.export.job import ExportResult, export

__all__ = ["ExportResult", "export"]
