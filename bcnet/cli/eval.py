"""`bcnet-eval`: how well models steer, on a recording or on a practice track."""

import argparse
import contextlib
import itertools
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.driving.options import require_video_for_saliency
from bcnet.errors import BcnetError
from bcnet.practice import DIRECTIONS, TRACK_NAMES
from bcnet.practice.options import LapOptions
from bcnet.rig import SIMULATOR

if TYPE_CHECKING:
    from bcnet.driving.pilot import Pilot
    from bcnet.driving.video import Video

_LAP_FLAGS = ("speed", "direction", "laps")


def main() -> None:
    parser = Parser("bcnet-eval", "Score models on a recording, or on laps of a practice track.")
    add, default = parser.add_argument, LapOptions()
    add("models", nargs="+", metavar="MODEL", help="saved models or exports; several are compared")
    parser.add_inputs(
        help="recordings or shard folders, for offline errors and a closed-loop replay"
    )
    add("--track", choices=TRACK_NAMES, help="drive laps of this practice track instead")
    add("--speed", type=float, metavar="MPH", help=f"of the laps (default: {default.speed:g})")
    add("--direction", choices=(*DIRECTIONS, "both"), help=f"(default: {default.direction})")
    add("--laps", type=int, metavar="N", help=f"in each direction (default: {default.laps})")
    add("--video", metavar="FILE", help="write an mp4 of what the model saw and how it steered")
    add("--saliency", action="store_true", help="show in the video what the network looks at")
    parser.add_report()
    add("--json", action="store_true", help="print the scores as JSON")
    run(parser, _evaluate)


def _evaluate(arguments: argparse.Namespace) -> None:
    courses = _courses(arguments)
    if arguments.video is not None and len(arguments.models) > 1:
        raise BcnetError("--video takes one model")
    require_video_for_saliency(arguments.video, arguments.saliency)

    from bcnet.driving.saliency import require_saliency
    from bcnet.driving.video import require_video_path
    from bcnet.models.files import require_model_file
    from bcnet.report.target import claim_report

    for path in arguments.models:
        require_model_file(path)
        if arguments.saliency:
            require_saliency(path)
    if arguments.video is not None:
        require_video_path(arguments.video)
    with claim_report(arguments.report):
        if courses:
            _on_track(arguments, courses)
        else:
            _on_data(arguments)
    if arguments.report:
        _note(arguments, f"Wrote {arguments.report}.")


def _courses(arguments: argparse.Namespace) -> list[LapOptions]:
    """The laps asked for; none when data is given instead."""
    if bool(arguments.inputs) == bool(arguments.track):
        raise BcnetError("give either -i DATA or --track NAME")
    given = {name: value for name in _LAP_FLAGS if (value := vars(arguments)[name]) is not None}
    if arguments.inputs:
        if given:
            raise BcnetError(f"--{next(iter(given))} goes with --track: a recording has its own")
        return []
    if arguments.direction == "both":
        del given["direction"]
        return [LapOptions(arguments.track, direction=way, **given) for way in DIRECTIONS]
    return [LapOptions(arguments.track, **given)]


def _load_pilots(paths: list[str]) -> list["Pilot"]:
    from bcnet.driving.pilot import load_pilot
    from bcnet.driving.runtimes import needs_tensorflow

    if any(map(needs_tensorflow, paths)):
        startup.import_tensorflow()
    return [load_pilot(path) for path in dict.fromkeys(paths)]


@contextlib.contextmanager
def _filming(arguments: argparse.Namespace, pilot: "Pilot") -> Iterator["Video | None"]:
    from bcnet.driving.saliency import Saliency
    from bcnet.driving.video import open_video

    overlay = Saliency(pilot).overlay if arguments.saliency else None
    with open_video(arguments.video, SIMULATOR.frame_size, overlay) as video:
        yield video
    if video:
        _note(arguments, video.describe())


def _on_data(arguments: argparse.Namespace) -> None:
    from bcnet.evaluation import evaluate
    from bcnet.evaluation.comparison import compare_evaluations
    from bcnet.evaluation.path import why_no_path
    from bcnet.records import read_data

    progress = not arguments.quiet
    data = read_data(arguments.inputs, progress=progress)
    if arguments.video and (reason := why_no_path(data)):
        raise BcnetError(f"{arguments.video}: there is no replay to film, as {reason}")
    pilots = _load_pilots(arguments.models)
    with _filming(arguments, pilots[0]) as video:
        film = video.add if video else None
        results = {pilot.name: evaluate(pilot, data, progress, on_frame=film) for pilot in pilots}
        for note in data.notes():
            _note(arguments, note)
        scores = {name: result.to_json() for name, result in results.items()}
        texts = {name: result.describe() for name, result in results.items()}
        _print(arguments, scores, texts, compare_evaluations(results))
    if arguments.report:
        from bcnet.report.evaluation import evaluation_page

        evaluation_page(data, pilots, results).write(arguments.report)


def _on_track(arguments: argparse.Namespace, courses: list[LapOptions]) -> None:
    from bcnet.driving.pilot import require_simulator_model
    from bcnet.evaluation.comparison import compare_laps
    from bcnet.evaluation.laps import FRAMES_PER_SECOND, drive_laps

    pilots, progress = _load_pilots(arguments.models), not arguments.quiet
    for pilot in pilots:
        require_simulator_model(pilot)
    clock = itertools.count(step=1 / FRAMES_PER_SECOND)
    with _filming(arguments, pilots[0]) as video:
        film = (lambda frame, steering: video.add(frame, steering, next(clock))) if video else None
        laps = {
            pilot.name: [drive_laps(pilot.predict, each, film, progress) for each in courses]
            for pilot in pilots
        }
        scores = {name: {"laps": [lap.to_json() for lap in each]} for name, each in laps.items()}
        texts = {name: "\n".join(lap.describe() for lap in each) for name, each in laps.items()}
        _print(arguments, scores, texts, compare_laps(laps))
    if arguments.report:
        from bcnet.report.laps import laps_page

        laps_page(pilots, laps).write(arguments.report)


def _note(arguments: argparse.Namespace, line: str) -> None:
    print(line, file=sys.stderr if arguments.json else sys.stdout)


def _print(
    arguments: argparse.Namespace,
    scores: dict[str, Any],
    texts: dict[str, str],
    table: list[list[str]],
) -> None:
    from bcnet.evaluation.table import format_table

    if arguments.json:
        listed = [{"model": name, **each} for name, each in scores.items()]
        print(json.dumps(listed if len(arguments.models) > 1 else listed[0], indent=2))
    elif len(texts) > 1:
        print(*(f"{name}\n{text}" for name, text in texts.items()), format_table(table), sep="\n\n")
    else:
        print(*texts.values())


if __name__ == "__main__":
    main()
