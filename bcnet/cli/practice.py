"""`bcnet-practice`: record a practice track, or stand in for the simulator."""

import argparse
from typing import Any

from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.errors import BcnetError
from bcnet.practice import DIRECTIONS, TRACK_NAMES
from bcnet.practice.options import ConnectOptions, LapOptions, RecordOptions

_COURSE_FLAGS = ("track", "direction", "laps")
_RECORD_FLAGS = ("speed", "recoveries", "keyboard", "seed")
_CONNECT_FLAGS = ("decimal_commas", "fast")


def make_parser() -> Parser:
    parser = Parser(
        "bcnet-practice",
        "Record a built-in practice track, or connect to bcnet-drive as the simulator does.",
    )
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("-o", "--output", metavar="DIR", help="record into DIR")
    job.add_argument(
        "--connect",
        nargs="?",
        const=ConnectOptions.address,
        metavar="HOST:PORT",
        help=f"let the server there drive (default: {ConnectOptions.address})",
    )
    parser.add_argument("--track", choices=TRACK_NAMES, help=f"default: {RecordOptions.track}")
    parser.add_argument(
        "--direction",
        choices=(*DIRECTIONS, "both"),
        help=f"default: {RecordOptions.direction} with -o, {LapOptions.direction} with --connect",
    )
    parser.add_argument("--laps", type=int, metavar="N", help="in each direction (default: 1)")

    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add = parser.add_argument_group("with -o").add_argument
    add("--speed", type=float, metavar="MPH", help=f"default: {RecordOptions.speed:g}")
    add(
        "--recoveries",
        type=int,
        metavar="N",
        help=f"returns from the edge in each direction (default: {RecordOptions.recoveries})",
    )
    add("--keyboard", help="steer in taps, as people do with arrow keys", **switch)
    add("--seed", type=int, metavar="N", help=f"default: {RecordOptions.seed}")

    add = parser.add_argument_group("with --connect").add_argument
    add("--decimal-commas", help="send and read numbers such as 9,1234", **switch)
    add("--fast", help="skip idle time instead of driving in real time", **switch)
    return parser


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _refuse(arguments: argparse.Namespace, names: tuple[str, ...], job: str) -> None:
    for name in _given(arguments, names):
        raise BcnetError(f"--{name.replace('_', '-')} applies only with {job}")


def _record(arguments: argparse.Namespace) -> None:
    from bcnet.practice.recorder import record

    _refuse(arguments, _CONNECT_FLAGS, "--connect")
    options = RecordOptions(**_given(arguments, _COURSE_FLAGS + _RECORD_FLAGS))
    rows = record(arguments.output, options, progress=not arguments.quiet)
    print(f"Recorded {rows:,} rows of the {options.track} practice track in {arguments.output}.")
    print("A model trained on practice tracks won't drive the Unity simulator.")


def _connect(arguments: argparse.Namespace) -> None:
    from bcnet.practice.client import drive_connected

    _refuse(arguments, _RECORD_FLAGS, "-o")
    connection = ConnectOptions(arguments.connect, **_given(arguments, _CONNECT_FLAGS))
    course = LapOptions(**_given(arguments, _COURSE_FLAGS))
    print(drive_connected(connection, course, progress=not arguments.quiet).describe())


def practice(arguments: argparse.Namespace) -> None:
    (_record if arguments.connect is None else _connect)(arguments)


def main() -> None:
    run(make_parser(), practice)


if __name__ == "__main__":
    main()
