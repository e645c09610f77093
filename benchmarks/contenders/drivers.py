"""Training a model, and seeing how it drives."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

import bcnet
from bcnet.evaluation.laps import LapOptions, drive_laps
from bcnet.practice import DIRECTIONS
from benchmarks.contenders.work import Figures

_DIMMED = 0.6


def replayed(recording: str, validation: str, output: str, base: str = "", **flags: Any) -> Figures:
    bcnet.train(recording, output, bcnet.TrainOptions(**flags), base_model=base)
    return _scores(output, validation)


def generator_replayed(recording: str, validation: str, output: str, seed: int) -> Figures:
    from benchmarks.contenders.keras_peers import generator_fit

    generator_fit(recording, "nvidia", 5, output, seed)
    return _scores(output, validation)


def _scores(model: str, validation: str) -> Figures:
    pilot, data = bcnet.load_pilot(model), bcnet.read_data(validation)
    at_dusk = dataclasses.replace(
        pilot, run=lambda frames: pilot.run((frames * _DIMMED).astype(np.uint8))
    )
    result = bcnet.evaluate(pilot, data)
    figures = {
        "MSE × 1,000": 1000 * result.offline.mse,
        "the same, dimmed": 1000 * bcnet.evaluate(at_dusk, data).offline.mse,
    }
    if result.replay:
        figures |= {"strays": result.replay.strays, "offset m": result.replay.mean_offset}
    return figures


def lapped(
    recordings: Sequence[str], courses: Sequence[tuple[str, float]], **flags: Any
) -> Figures:
    """Drives each (track, mph) both ways. Offset and sway are those of the worst lap."""
    pilot = bcnet.load_pilot(bcnet.train(recordings, options=bcnet.TrainOptions(**flags)).model)
    laps = [
        drive_laps(pilot.predict, LapOptions(track, mph, direction))
        for track, mph in courses
        for direction in DIRECTIONS
    ]
    return {
        "offset m": max(lap.mean_offset for lap in laps),
        "sway m/s": max(lap.sway for lap in laps),
        "laps not finished": sum(not lap.completed for lap in laps),
    }
