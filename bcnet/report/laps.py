"""The report on models that drove laps of a practice track."""

from collections.abc import Mapping, Sequence

import numpy as np

from bcnet.driving.pilot import Pilot
from bcnet.evaluation.comparison import compare_laps
from bcnet.evaluation.laps import LapResult, car_at, seen_at
from bcnet.evaluation.peaks import peaks
from bcnet.practice.track import load_track
from bcnet.report import charts, moments
from bcnet.report.moments import Entrant, Scene
from bcnet.report.page import Block, Chart, Page, Section, Table, Text
from bcnet.report.verdict import BAD, GOOD, WARNING, Finding, Verdict

_SAME_PLACE_METRES = 40
_MOMENTS_EACH_WAY = 4
_NOTABLE_SHARE_OF_WORST = 0.25
_CLOSE_SHARE_OF_ROOM = 0.7


def laps_page(pilots: Sequence[Pilot], results: Mapping[str, Sequence[LapResult]]) -> Page:
    """`results` holds each pilot's attempts at the same courses, by its name."""
    shown = moments.entrants(sorted(pilots, key=lambda pilot: _rank(results[pilot.name])))
    best = results[shown[0].name]
    scores = [Table(compare_laps(results), text_columns=2), *moments.unshown_note(len(pilots))]
    sections = [Section("Scores", scores)]
    for number, attempt in enumerate(best):
        attempts = {entrant: results[entrant.name][number] for entrant in shown}
        sections.append(Section(f"Driving {attempt.options.direction}", _side_by_side(attempts)))
    samples = np.linspace(0, len(best[0].distance), moments.SCENES_SHOWN, endpoint=False)
    sections.append(moments.saliency_section(shown, [_scene(best[0], int(at)) for at in samples]))
    for entrant in shown:
        scenes = [_scene(each, at) for each in results[entrant.name] for at in _worst(each)]
        blocks: list[Block] = [
            Text("What the car saw where it was farthest from the centre of the road."),
            entrant.worst_moments(scenes),
        ]
        sections.append(Section("Worst moments" + f" of {entrant.name}" * (len(shown) > 1), blocks))
    subject = moments.name_the_best(shown[0].name, len(pilots))
    headlines = {
        GOOD: f"{subject} keeps to the road.",
        WARNING: f"{subject} keeps to the road, but only just.",
        BAD: f"{subject} does not get round the track.",
    }
    verdict = Verdict.by_level(headlines, [_finding(attempt) for attempt in best])
    return Page("Lap report", ", ".join(results), verdict, sections)


def _rank(attempts: Sequence[LapResult]) -> tuple[float, float]:
    return -sum(each.completion for each in attempts), sum(each.mean_offset for each in attempts)


def _finding(attempt: LapResult) -> Finding:
    track = attempt.options.track
    recoveries = f"Record the {track} track with recoveries, using bcnet-practice, and train on it."
    if not attempt.completed:
        advice = f"{recoveries} A model that learned on another road is not expected to pass."
        return Finding(BAD, attempt.describe(), advice)
    if attempt.max_offset > _CLOSE_SHARE_OF_ROOM * load_track(track).room:
        return Finding(WARNING, attempt.describe(), recoveries)
    advice = "For the simulator or a car, train on a recording of it, and score that with -i."
    return Finding(GOOD, attempt.describe(), advice)


def _side_by_side(attempts: Mapping[Entrant, LapResult]) -> list[Block]:
    options = next(iter(attempts.values())).options
    room = load_track(options.track).room

    def lines(field: str) -> list[charts.Line]:
        return [
            charts.Line(entrant.name, entrant.colour, attempt.distance, getattr(attempt, field))
            for entrant, attempt in attempts.items()
        ]

    title = "Offset from the centre; at the dashes a wheel leaves the road"
    along = "metres driven"
    return [
        _map(attempts),
        charts.line_chart(title, lines("offset"), along, "metres (+ is right)", limit=room),
        charts.line_chart("Steering", lines("steering"), along, "steering (+ is right)"),
    ]


@charts.house_style
def _map(attempts: Mapping[Entrant, LapResult]) -> Chart:
    options = next(iter(attempts.values())).options
    track, axes = load_track(options.track, options.direction), charts.new_axes(4)
    road = np.append(track.points, track.points[0])
    axes.plot(road.real, road.imag, color="#dde1e7", linewidth=13)
    for entrant, attempt in attempts.items():
        samples = np.unique(np.linspace(0, len(attempt.distance) - 1, 2000).astype(int))
        cars = [car_at(attempt, sample) for sample in samples]
        x, y = [car.x for car in cars], [car.y for car in cars]
        axes.plot(x, y, color=entrant.colour)
        if not attempt.completed:
            axes.plot(x[-1], y[-1], "X", color=entrant.colour, markersize=11)
    axes.plot(road[0].real, road[0].imag, "o", color="black")
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    legend = {entrant.name: entrant.colour for entrant in attempts}
    return charts.finish(axes, "The path from the dot; a cross is where it ended early", legend)


def _worst(attempt: LapResult) -> list[int]:
    notable = np.abs(attempt.offset) >= _NOTABLE_SHARE_OF_WORST * attempt.max_offset
    offsets = np.where(notable, attempt.offset, np.nan)
    return peaks(offsets, attempt.distance, apart=_SAME_PLACE_METRES, count=_MOMENTS_EACH_WAY)


def _scene(attempt: LapResult, sample: int) -> Scene:
    offset = attempt.offset[sample]
    return Scene(
        seen_at(attempt, sample),
        f"At {attempt.distance[sample]:,.0f} m, {attempt.options.direction}",
        f"{abs(offset):.2f} m {'right' if offset > 0 else 'left'} of the centre\n"
        f"steering {attempt.steering[sample]:+.3f}",
    )
