"""Several models' scores side by side."""

from collections.abc import Mapping, Sequence

from bcnet.evaluation.laps import LapResult
from bcnet.evaluation.recording import Evaluation


def compare_evaluations(evaluations: Mapping[str, Evaluation]) -> list[list[str]]:
    """Headings, then a row for each model, by name, on the same data."""
    first = next(iter(evaluations.values()))
    table = [["Model", "MSE", "MAE", "collapsed", "strays", "autonomy", "mean offset"]]
    for name, evaluation in evaluations.items():
        offline, replay = evaluation.offline, evaluation.replay
        collapsed = "yes" if offline.collapsed else "no"
        driven = (
            [f"{replay.strays:,}", f"{replay.autonomy:.0%}", f"{replay.mean_offset:.2f} m"]
            if replay
            else ["-"] * 3
        )
        table.append([name, f"{offline.mse:.4f}", f"{offline.mae:.4f}", collapsed, *driven])
    straight = f"{first.offline.straight_mse:.4f}", f"{first.offline.straight_mae:.4f}"
    return [*table, ["always 0", *straight, *[""] * 4]]


def compare_laps(attempts: Mapping[str, Sequence[LapResult]]) -> list[list[str]]:
    """Headings, then a row for each attempt of each model, by name."""
    table = [["Model", "direction", "completion", "mean offset", "max offset", "sway"]]
    table += [
        [
            name,
            result.options.direction,
            f"{int(100 * result.completion)}%",
            f"{result.mean_offset:.2f} m",
            f"{result.max_offset:.2f} m",
            f"{result.sway:.2f} m/s",
        ]
        for name, results in attempts.items()
        for result in results
    ]
    return table
