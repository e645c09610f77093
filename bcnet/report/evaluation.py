"""The report on models that were scored against a recording."""

from collections.abc import Mapping, Sequence

import numpy as np

from bcnet.driving.pilot import Pilot
from bcnet.evaluation import Evaluation
from bcnet.evaluation.comparison import compare_evaluations
from bcnet.evaluation.path import STRAY_METRES
from bcnet.evaluation.peaks import peaks
from bcnet.evaluation.replay import SAME_MOMENT_SECONDS
from bcnet.records import Data
from bcnet.report import charts, moments
from bcnet.report.evaluation_verdict import evaluation_verdict, rank
from bcnet.report.moments import Entrant, Scene
from bcnet.report.page import Block, Page, Section, Table, Text
from bcnet.report.pictures import spell_steering, steering_axis
from bcnet.report.timeline import Timeline

# Of the recorded steering: a left bend, the usual road and a right bend.
_SCENE_QUANTILES = (0.03, 0.5, 0.97)


def evaluation_page(data: Data, pilots: Sequence[Pilot], results: Mapping[str, Evaluation]) -> Page:
    """`results` holds each pilot's evaluation on `data`, by its name."""
    timeline = Timeline(data)
    shown = moments.entrants(sorted(pilots, key=lambda pilot: rank(results[pilot.name])))
    sources = ", ".join(dict.fromkeys(part.source for part in data.parts))
    scores: list[Block] = [
        Table(compare_evaluations(results)),
        *moments.unshown_note(len(pilots)),
        *map(Text, [f"On {len(data):,} frames of {sources}.", *data.notes()]),
    ]
    sections = [
        Section("Scores", scores),
        Section("Steering and path", _side_by_side(data, timeline, shown, results)),
        moments.saliency_section(shown, _usual_scenes(data, timeline)),
    ]
    for entrant in shown:
        title = "Worst moments" + f" of {entrant.name}" * (len(shown) > 1)
        sections.append(Section(title, _worst(data, timeline, entrant, results[entrant.name])))
    verdict = evaluation_verdict(results, timeline)
    return Page("Evaluation report", ", ".join(results), verdict, sections)


def _side_by_side(
    data: Data, timeline: Timeline, shown: Sequence[Entrant], results: Mapping[str, Evaluation]
) -> list[Block]:
    steering, offsets = [], []
    for entrant in shown:
        result = results[entrant.name]
        line = charts.Line(entrant.name, entrant.colour, timeline.x, result.offline.predicted)
        steering.append(line)
        if result.replay:
            offsets.append(line._replace(y=result.replay.offsets))
    steering.append(charts.Line("the driver", charts.GREY, timeline.x, data.frames["steering"]))
    title, axis = "Predicted and recorded steering", steering_axis(data.steering_unit)
    predictions = charts.line_chart(title, steering, timeline.label, axis)
    if not offsets:
        reason = results[shown[0].name].no_replay_reason
        return [predictions, Text(f"There is no path to replay, as {reason}.")]
    explanation = (
        "In the replay the model steers a virtual car along the recorded drive. At "
        f"{STRAY_METRES:g} m from the driver's path, the car has strayed and is put back."
    )
    marks = [
        (timeline.x[row], offsets[0].y[row])
        for row in _worst_rows(timeline, results[shown[0].name])
    ]
    path = charts.line_chart(
        "Offset from the driver's path",
        offsets,
        timeline.label,
        "metres (+ is right)",
        limit=STRAY_METRES,
        marks=marks,
    )
    numbers = f"The numbers are the worst moments of {shown[0].name}."
    return [predictions, path, Text(f"{explanation} {numbers}")]


def _usual_scenes(data: Data, timeline: Timeline) -> list[Scene]:
    order = np.argsort(data.frames["steering"], kind="stable")
    rows = dict.fromkeys(int(order[int(share * len(order))]) for share in _SCENE_QUANTILES)
    scenes = []
    for row in rows:
        steering = spell_steering(data.frames["steering"][row], data.steering_unit)
        scenes.append(Scene(data.pixels(row), f"At {timeline.place(row)}, driver {steering}"))
    return scenes


def _worst_rows(timeline: Timeline, result: Evaluation) -> list[int]:
    """Where the replay went worst, or with no replay, where the error was largest."""
    if result.replay:
        return [moment.row for moment in result.replay.worst[: moments.MOMENTS_SHOWN]]
    errors = result.offline.predicted - result.offline.recorded
    return peaks(errors, timeline.seconds, apart=SAME_MOMENT_SECONDS, count=moments.MOMENTS_SHOWN)


def _worst(data: Data, timeline: Timeline, entrant: Entrant, result: Evaluation) -> list[Block]:
    offline, replay = result.offline, result.replay
    what = {moment.row: moment.what for moment in replay.worst} if replay else {}
    scenes = []
    for row in _worst_rows(timeline, result):
        driver, model = (
            spell_steering(steering[row], data.steering_unit)
            for steering in (offline.recorded, offline.predicted)
        )
        title = f"At {timeline.place(row)}" + (f", {what[row]}" if what else "")
        caption = f"driver {driver}, model {model}\n{timeline.image_name(row)}"
        scenes.append(Scene(data.pixels(row), title, caption))
    which = "The largest steering errors, as recorded."
    if replay:
        which = "The frames as recorded where the replayed car was farthest from the path."
        if replay.strays > len(scenes):
            which = f"The first {len(scenes)} of {replay.strays:,} strays; --json lists them all."
    by_range = Text("Its errors by what the driver did, beside those of never steering:")
    return [Text(which), entrant.worst_moments(scenes), by_range, Table(offline.table())]
