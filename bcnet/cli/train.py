"""`bcnet-train`: from recordings or shards to a saved model."""

import argparse
import dataclasses
import re
from typing import Any

from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.options import TrainOptions
from bcnet.rig import CAMERAS

_PRACTICE_NOTICE = (
    "No -i was given, so the data is bcnet's built-in practice track. "
    "A model trained on it will not drive the Unity simulator."
)
# The spellings of the Udacity project.
_SHORT_NAMES = {"epochs": ["-n", "--nb-epoch"], "correction": ["-c"], "save_history": ["-s"]}


def make_parser() -> Parser:
    parser = Parser("bcnet-train", "Train a steering model. Run it again to resume.")
    parser.add_inputs(help="shard folders, recordings or their logs (default: the practice track)")
    parser.add_paths("--validation", metavar="DATA", help="validate on this, not on a share of -i")
    parser.add_argument(
        "-o",
        "--output",
        metavar="MODEL",
        help="a .keras or .h5 file (default: model.keras, or practice.keras with no -i)",
    )
    parser.add_argument("-b", "--base-model", metavar="MODEL", help="a saved model to fine-tune")
    parser.add_report()
    for field in dataclasses.fields(TrainOptions):
        names = [*_SHORT_NAMES.get(field.name, []), "--" + field.name.replace("_", "-")]
        parser.add_argument(*names, dest=field.name, default=field.default, **_flag(field))
    return parser


def _flag(field: dataclasses.Field) -> dict[str, Any]:
    help = field.metadata["help"]
    if field.type is bool:
        return {
            "action": argparse.BooleanOptionalAction,
            "help": help + " (default)" * bool(field.default),
        }
    if field.default is not None:
        help += f" (default: {'all' if field.name == 'cameras' else field.default})"
    if field.name in ("cameras", "crop"):
        return {"type": _cameras if field.name == "cameras" else _rows, "help": help}
    kind = next(kind for kind in (int, float, str) if field.type in (kind, kind | None))
    return {"type": kind, "choices": field.metadata.get("choices"), "help": help}


def _cameras(text: str) -> tuple[str, ...]:
    names = re.split(r"[,\s]+", text.strip().lower().replace("centre", "center"))
    return CAMERAS if names == ["all"] else tuple(names)


def _rows(text: str) -> tuple[int, int]:
    if not (rows := re.fullmatch(r"(\d+) ?[:,-] ?(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected TOP:BOTTOM, such as 55:135, not {text!r}")
    return int(rows[1]), int(rows[2])


def options_from(arguments: argparse.Namespace) -> TrainOptions:
    names = [field.name for field in dataclasses.fields(TrainOptions)]
    return TrainOptions(**{name: getattr(arguments, name) for name in names})


def _train(arguments: argparse.Namespace) -> None:
    options, progress = options_from(arguments), not arguments.quiet
    output = arguments.output or ("model.keras" if arguments.inputs else "practice.keras")
    from bcnet.report.target import claim_report
    from bcnet.training.job import claiming_paths, train
    from bcnet.training.tf_config import read_tf_config

    is_chief = read_tf_config().worker == 0
    with claim_report(arguments.report if is_chief else None):
        inputs = arguments.inputs
        if not inputs:
            from bcnet.practice.default import default_recording

            # Refuse what `train` would, without first waiting for the track to be recorded.
            with claiming_paths(arguments.validation, output, options, arguments.base_model):
                pass
            print(_PRACTICE_NOTICE, flush=True)
            inputs = default_recording(progress=progress)
        result = train(
            inputs,
            output,
            options,
            validation=arguments.validation,
            base_model=arguments.base_model,
            progress=progress,
        )
        if not is_chief:
            return
        print(result.describe(), flush=True)
        if arguments.report:
            from bcnet.report.training import training_page

            training_page(result).write(arguments.report)
            print(f"Wrote {arguments.report}.", flush=True)
    if not arguments.inputs:
        from bcnet.driving.pilot import load_pilot
        from bcnet.evaluation.laps import drive_laps

        print(drive_laps(load_pilot(output).predict, progress=progress).describe())
        print("That was the practice track. For the simulator or a car, add -i your_recording.")


def main() -> None:
    run(make_parser(), _train, abrupt=True)


if __name__ == "__main__":
    main()
