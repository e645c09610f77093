"""`bcnet-export`: a model as LiteRT, ONNX or a SavedModel."""

import argparse

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.export import export
from bcnet.export.options import QUANTIZATIONS, LiteRTOptions


def main() -> None:
    parser = Parser("bcnet-export", "Export a model, and check the export against it.")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .keras or .h5 file")
    add(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="a .tflite file, an .onnx file, or a folder for a SavedModel",
    )
    parser.add_inputs(help="recordings or shards to check on, and to calibrate int8 on")
    add("--quantize", choices=QUANTIZATIONS, default="none", help="a smaller .tflite file")
    add("--donkey", action="store_true", help="a .tflite file for Donkey Car's tflite_linear pilot")
    run(parser, _export)


def _export(arguments: argparse.Namespace) -> None:
    from bcnet.export.target import choose_format, claim_output
    from bcnet.models.files import require_model_file, require_suffix
    from bcnet.records import read_data

    require_model_file(arguments.model)
    require_suffix(arguments.model)
    settings = {"quantize": arguments.quantize, "donkey": arguments.donkey}
    inputs, output = arguments.inputs, arguments.output
    format = choose_format(output, LiteRTOptions(**settings), has_data=bool(inputs))
    with claim_output(output, format):
        data = read_data(inputs, progress=not arguments.quiet) if inputs else None
    startup.import_tensorflow()
    print(export(arguments.model, output, data=data, **settings).describe())


if __name__ == "__main__":
    main()
