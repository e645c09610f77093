"""Tables of how well the models drive. Each round has its own seed."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from bcnet.practice import TRACK_NAMES
from bcnet.practice.recorder import RecordOptions, record
from bcnet.records import read_data
from benchmarks.contenders.work import Figures
from benchmarks.harness import Bench, Contender, Table, compare, fresh

_BEND_ROWS = 200
_ABLATIONS: dict[str, dict[str, Any]] = {
    "`--model compact`": {"model": "compact"},
    "`--smoothing 0`": {"smoothing": 0},
    "`--min-speed 0`": {"min_speed": 0},
    "`--shift 0`": {"shift": 0},
    "`--lighting 0`": {"lighting": 0},
    "`--cameras center`": {"cameras": ["center"]},
    "`--correction 0.2`": {"correction": 0.2},
}


def _seeded(function: str, **arguments: Any) -> Contender:
    seeds = itertools.count()

    def run() -> Figures:
        return fresh(f"drivers.{function}", seed=next(seeds), **arguments)()

    return run


def ablation(bench: Bench) -> Iterator[Table]:
    if not bench.validation:
        return
    first = str(bench.scratch / "defaults.keras")
    work = {"recording": bench.recording, "validation": bench.validation, "output": "model.keras"}
    contenders = {
        "defaults": _seeded("replayed", **work | {"output": first}),
        "then `-b` on one bend": _seeded(
            "replayed", base=first, **work | {"recording": _bend(bench)}
        ),
        **{name: _seeded("replayed", **work, **flags) for name, flags in _ABLATIONS.items()},
        "generator baseline": _seeded("generator_replayed", **work),
    }
    also = ("the same, dimmed", "strays", "offset m")
    table = Table("On the validation recording", "MSE × 1,000", ratios=False, also=also, each=True)
    yield compare(table, contenders, bench.repeats)


def _bend(bench: Bench) -> str:
    """The rows that turn most one way at speed."""
    frames = read_data(bench.recording).frames
    turning = frames["steering"] * np.nan_to_num(frames["speed"], nan=1) ** 2
    start = int(np.abs(np.convolve(turning, np.ones(_BEND_ROWS), "valid")).argmax())
    return bench.excerpt(range(start, start + _BEND_ROWS))


def laps(bench: Bench) -> Iterator[Table]:
    courses = {
        "lake": [("lake", 10), ("lake", 30)],
        "both tracks": [(track, 30) for track in TRACK_NAMES],
    }
    contenders = {
        f"`{network}`, {name}": _seeded(
            "lapped",
            recordings=[_practice(bench, track) for track in dict(course)],
            courses=course,
            model=network,
        )
        for network in ("nvidia", "compact")
        for name, course in courses.items()
    }
    yield compare(_lap_table("Practice laps"), contenders, bench.repeats)


def correction(bench: Bench) -> Iterator[Table]:
    """With no recoveries or shifts in the data, only the correction teaches the way back."""
    work = {"recordings": [_practice(bench, "lake", 0)], "courses": [("lake", 30)], "shift": 0}
    contenders = {
        f"{value:g}": _seeded("lapped", correction=value, model="compact", **work)
        for value in (0, 0.03, 0.074, 0.15, 0.25, 0.5)
    }
    yield compare(_lap_table("Correction"), contenders, bench.repeats)


def _lap_table(title: str) -> Table:
    return Table(title, "offset m", ratios=False, also=("sway m/s", "laps not finished"), each=True)


def _practice(bench: Bench, track: str, recoveries: int = RecordOptions.recoveries) -> str:
    folder = bench.scratch / f"{track}-{recoveries}"
    if not folder.exists():
        record(folder, RecordOptions(track, recoveries=recoveries))
    return str(folder)
