"""What a recording says about a model, in plain words."""

from collections.abc import Mapping

from bcnet.evaluation import Evaluation
from bcnet.evaluation.offline import Offline
from bcnet.evaluation.path import STRAY_METRES
from bcnet.evaluation.replay import Replay
from bcnet.report.moments import MOMENTS_SHOWN, name_the_best
from bcnet.report.summary import counted
from bcnet.report.timeline import Timeline
from bcnet.report.verdict import BAD, GOOD, WARNING, Finding, Verdict

# Below this, recoveries at a few places will not be enough.
_MENDABLE_AUTONOMY = 0.5
_TELLING_SECONDS = 30
_MORE_DATA = "Record more laps in both directions, and train for longer."


def rank(result: Evaluation) -> tuple[float, ...]:
    """Lowest is best: by strays, then by offset where there are none, then by error."""
    strays = result.replay.strays if result.replay else 0
    offset = result.replay.mean_offset if result.replay and not strays else 0
    return strays, result.offline.collapsed, offset, result.offline.mse


def evaluation_verdict(results: Mapping[str, Evaluation], timeline: Timeline) -> Verdict:
    """On the best of the models."""
    name = min(results, key=lambda name: rank(results[name]))
    offline, replay = results[name].offline, results[name].replay
    accuracy = _accuracy(offline, keeps_to_the_path=bool(replay and not replay.strays))
    if replay:
        findings = [_driving(replay, timeline), accuracy]
        outcome = (
            f"strays {counted(replay.strays, 'time')}" if replay.strays else "stays on the path"
        )
    else:
        statement = f"Its driving is untested, as {results[name].no_replay_reason}."
        advice = "Try it slowly on the car, and record recoveries wherever it leaves the road."
        findings = [accuracy, Finding(WARNING, statement, advice * (accuracy.level == GOOD))]
        outcome = "does no better than never steering"
        if accuracy.level == GOOD:
            outcome = f"beats never steering by {1 - offline.mse / offline.straight_mse:.0%}"
    if offline.collapsed:
        outcome = "gives nearly the same answer to every frame"
    return Verdict(f"{name_the_best(name, len(results))} {outcome}.", findings)


def _accuracy(offline: Offline, keeps_to_the_path: bool) -> Finding:
    if offline.collapsed:
        statement = f"It has collapsed to a steering of about {offline.predicted.mean():.3f}."
        advice = "Train again with a lower --learning-rate, or on data with more bends."
        return Finding(BAD, statement, advice)
    statement = (
        f"Its mean squared error is {offline.mse:.4f}, "
        f"against {offline.straight_mse:.4f} for never steering."
    )
    if offline.mse < offline.straight_mse:
        return Finding(GOOD, statement)
    return Finding(WARNING, statement) if keeps_to_the_path else Finding(BAD, statement, _MORE_DATA)


def _driving(replay: Replay, timeline: Timeline) -> Finding:
    driven = f"In a replay of {replay.seconds:,.0f} s"
    if not replay.strays and replay.seconds < _TELLING_SECONDS:
        statement = f"{driven} the car did not stray, but that is too short to tell."
        return Finding(WARNING, statement, "Score it on a whole lap that it was not trained on.")
    if not replay.strays:
        return Finding(
            GOOD,
            f"{driven} the car was {replay.mean_offset:.2f} m from the driver's path on average, "
            f"and {replay.max_offset:.2f} m at most.",
            "If it was not trained on this recording, it is ready to try with bcnet-drive.",
        )
    statement = (
        f"{driven} the car got {STRAY_METRES:g} m from the driver's path "
        f"{counted(replay.strays, 'time')}, for an autonomy of {replay.autonomy:.0%}."
    )
    if replay.autonomy < _MENDABLE_AUTONOMY:
        return Finding(BAD, statement, _MORE_DATA)
    strays = replay.worst[: min(replay.strays, MOMENTS_SHOWN)]
    places = "this place" if len(strays) == 1 else f"these {len(strays)} places"
    advice = (
        f"Record recoveries on the approach to {places}, pictured under “Worst moments”: "
        f"{', '.join(timeline.place(moment.row) for moment in strays)}. "
        "Then fine-tune with bcnet-train -b, on the old data and the new."
    )
    return Finding(WARNING, statement, advice)
