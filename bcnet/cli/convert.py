"""`bcnet-convert`: recordings to sharded TFRecords."""

import argparse
import re

from bcnet.cli.parser import Parser
from bcnet.cli.run import run


def main() -> None:
    parser = Parser("bcnet-convert", "Convert recordings to sharded TFRecords with a manifest.")
    parser.add_inputs(
        metavar="LOG",
        required=True,
        help="recording folders, their logs, or folders of recordings",
    )
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", required=True, help="the shard folder")
    add("--append", action="store_true", help="keep the recordings that DIR already holds")
    add("--overwrite", action="store_true", help="drop them even if DIR has the only copy")
    add("--shards", type=int, metavar="N", help="shards per recording (default: by its size)")
    add("--job", type=_job, metavar="K/N", help="convert share K of N, into DIR/job-K-of-N")
    run(parser, _convert)


def _job(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected K/N, such as 2/8, not {text!r}")
    return int(match[1]), int(match[2])


def _convert(arguments: argparse.Namespace) -> None:
    from bcnet.records import convert

    conversion = convert(
        arguments.inputs,
        arguments.output,
        append=arguments.append,
        overwrite=arguments.overwrite,
        shards=arguments.shards,
        job=arguments.job,
        progress=not arguments.quiet,
    )
    print(conversion.describe())


if __name__ == "__main__":
    main()
