"""Tables of conversion, memory, and how the commands and the API behave from small to large."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import bcnet
from benchmarks.contenders.work import Work
from benchmarks.harness import Bench, Table, command, compare, fresh


def conversion(bench: Bench) -> Iterator[Table]:
    contenders = {
        "bcnet, verifying and writing": fresh("jobs.convert", recording=bench.recording),
        "only decoding, on every core": fresh("decoding.decode_only", recording=bench.recording),
    }
    yield compare(Table("Conversion", "images/s"), contenders, bench.repeats)


def memory(bench: Bench) -> Iterator[Table]:
    """Memory hardly varies between runs, so each is run once."""
    work = {"network": "nvidia", "epochs": 1}
    contenders = {
        "one constant batch": fresh("ours.step", recording=bench.resized(100), network="nvidia")
    }
    for rows in (1760, 10_000, 17_600):
        recording = bench.resized(rows)
        name = f"{len(Work(recording)):,} images"
        contenders[f"`--cache off`, {name}"] = fresh(
            "ours.fit", recording=recording, cache="off", **work
        )
        if rows == 10_000:
            contenders[f"everything in NumPy, {name}"] = fresh(
                "keras_peers.numpy_fit", recording=recording, steps=50, **work
            )
    also = ("MB above the first row", "checkpoint %")
    table = compare(Table("Memory, `nvidia`", "peak MB", ratios=False, also=also), contenders, 1)
    for (run,) in table.runs.values():
        run[also[0]] = run["peak MB"] - table.values("one constant batch")[0]
    yield table


def cache_sizes(bench: Bench) -> Iterator[Table]:
    work = Work(bench.recording, "compact")
    kilobytes = len(work) * work.view.shape[0] * work.view.shape[1] * 3 / 1000
    contenders = {
        f"room for {share:.0%}": fresh(
            "ours.fit",
            recording=bench.recording,
            network="compact",
            epochs=4,
            cache=f"{share * kilobytes + 1:.0f}KB",
        )
        for share in (1, 0.9, 0.5, 0)
    }
    yield compare(Table("`compact` by cache size", "images/s"), contenders, bench.repeats)


def sizes(bench: Bench) -> Iterator[Table]:
    """Nothing is held out, as the repeats of a held-out image would be dropped from training."""
    contenders = {}
    for recording in (bench.resized(100), bench.resized(100_000)):
        name = f"{len(Work(recording)) // 3:,} rows"
        contenders[f"bcnet-train, {name}"] = command(
            "train", "-i", recording, "--model=compact", "-n1", "--validation-share=0"
        )
        contenders[f"`bcnet.train`, {name}"] = fresh(
            "jobs.train", recording=recording, network="compact", epochs=1
        )
    table = Table(
        "One epoch of `compact`, from the recording", "seconds", ratios=False, also=("peak MB",)
    )
    yield compare(table, contenders, 1)


def start_up(bench: Bench) -> Iterator[Table]:
    long_log = Path(bench.resized(100), "long.csv")
    lines = long_log.with_name("driving_log.csv").read_text().splitlines(keepends=True)
    repeats = round(1_000_000 * bench.scale / len(lines))
    long_log.write_text("".join(lines) * repeats)
    recording = bench.resized(10_000)
    counts = (8, round(10_000 * bench.scale))
    for count in counts:
        bcnet.convert(recording, bench.scratch / f"{count}-shards", shards=count)
    contenders = {
        "`bcnet-train --help`": command("train", "--help"),
        "an unknown flag": command("train", "--epoch=3", status=2),
        "a missing recording": command("train", "-i", "nowhere", status=1),
        f"bcnet-inspect, {repeats * len(lines):,} rows": command("inspect", long_log),
        **{
            f"first batch of {count:,} shards, after the import": fresh(
                "jobs.first_batch", shards=str(bench.scratch / f"{count}-shards")
            )
            for count in counts
        },
    }
    yield compare(
        Table("Start-up", "seconds", ratios=False, also=("peak MB",)), contenders, bench.repeats
    )
    long_log.unlink()
    for count in counts:
        shutil.rmtree(bench.scratch / f"{count}-shards")
