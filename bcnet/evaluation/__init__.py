"""How well a model steers: against a recording, along it in closed loop, and on practice laps."""

from bcnet.evaluation.recording import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
