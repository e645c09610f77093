"""`python -m benchmarks`: images per second and memory, beside the peers."""

import argparse
import dataclasses
import json
import os
import tempfile
from pathlib import Path

from bcnet import hardware, storage
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.practice.default import default_recording
from bcnet.records import read_data
from benchmarks import driving, resources, serving, training
from benchmarks.harness import Bench

_SUITES = {
    "end-to-end": training.end_to_end,
    "step": training.step,
    "input": training.input_alone,
    "conversion": resources.conversion,
    "memory": resources.memory,
    "time-to-drive": training.time_to_drive,
    "pooled": training.pooled,
    "avx2": training.without_bfloat16,
    "precision": training.precision,
    "cache": resources.cache_sizes,
    "workers": training.workers,
    "serving": serving.serving,
    "start-up": resources.start_up,
    "sizes": resources.sizes,
    "ablation": driving.ablation,
    "laps": driving.laps,
    "correction": driving.correction,
}
_MAIN = ["input", "step", "end-to-end"]


def main() -> None:
    parser = Parser("python -m benchmarks", "Measure bcnet beside its peers, in fresh processes.")
    add = parser.add_argument
    add("-i", "--input-folder", metavar="RECORDING", help="default: the practice track")
    add("--validation", metavar="RECORDING", help="another drive, which the ablation needs")
    add("-o", "--output", default="benchmark-results.json", help="JSON; the chart goes beside it")
    add("--only", nargs="+", choices=_SUITES, default=_MAIN, help=f"default: {' '.join(_MAIN)}")
    add("--all", action="store_true", help="every table, which takes about 90 minutes on two cores")
    add("--repeats", type=int, default=3, choices=range(1, 100), metavar="N", help="default: 3")
    add("--epochs", type=int, default=5, help="of the end-to-end runs (default: 5)")
    add("--scale", type=float, default=1.0, help="shrinks the made-up recordings, such as 0.1")
    run(parser, _benchmark)


def _benchmark(arguments: argparse.Namespace) -> None:
    from benchmarks.chart import draw

    recording = os.path.abspath(arguments.input_folder or default_recording(progress=True))
    frames = len(read_data(recording))
    units = hardware.bfloat16_units() or "no"
    machine = f"{hardware.processor_name()}, {hardware.cores()} cores, {units} bfloat16"
    machine += ", with an NVIDIA GPU" * training.HAS_GPU
    print(f"{os.path.basename(recording)}, {frames:,} frames, on {machine}.")
    print("Each figure is a median, with its range.")
    if not (training.HAS_TORCH and training.HAS_DALI):
        print('PyTorch or DALI is not installed, and is left out: pip install ".[benchmark]"')
    tables = []
    with storage.claim(arguments.output), tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            recording,
            arguments.validation and os.path.abspath(arguments.validation),
            Path(scratch),
            arguments.repeats,
            arguments.epochs,
            arguments.scale,
        )
        for name in _SUITES if arguments.all else arguments.only:
            for table in _SUITES[name](bench):
                print("\n" + table.markdown(), flush=True)
                tables.append(table)
                results = {"hardware": machine, "tables": list(map(dataclasses.asdict, tables))}
                storage.write_whole(arguments.output, json.dumps(results, indent=1).encode())
    draw(tables, machine, os.path.splitext(arguments.output)[0] + ".png")


if __name__ == "__main__":
    main()
