"""`bcnet-inspect`: what is in the data."""

import argparse
import sys

from bcnet.cli.parser import Parser
from bcnet.cli.run import run


def main() -> None:
    parser = Parser("bcnet-inspect", "Summarise recordings or shards, and name their damage.")
    parser.add_argument(
        "data", nargs="*", metavar="DATA", help="recordings, logs, shards, or folders of them"
    )
    parser.add_inputs(help="more DATA")
    parser.add_argument("--csv", action="store_true", help="print the frames as read instead")
    parser.add_report()
    run(parser, _inspect)


def _inspect(arguments: argparse.Namespace) -> None:
    from bcnet.records import read_data
    from bcnet.report.summary import summarise, write_csv
    from bcnet.report.target import claim_report

    with claim_report(arguments.report):
        data = read_data(
            [*arguments.data, *(arguments.inputs or [])], verify=True, progress=not arguments.quiet
        )
        if arguments.report:
            from bcnet.report.data import data_page

            data_page(data).write(arguments.report)
    if arguments.csv:
        write_csv(data, sys.stdout)
        for note in data.notes():
            print(note, file=sys.stderr)
    else:
        print(summarise(data).describe())
    if arguments.report:
        print(f"Wrote {arguments.report}.", file=sys.stderr if arguments.csv else sys.stdout)


if __name__ == "__main__":
    main()
