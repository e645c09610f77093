"""Running contenders in fresh processes, interleaved, and tabulating their ratios."""

import datetime
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bcnet.logs import find_recording, read_log
from bcnet.progress import progress_bar
from bcnet.rig import CAMERAS, STEERING_SCALE
from benchmarks.contenders.work import Figures

ROOT = Path(__file__).parent.parent

Contender = Callable[[], Figures]


@dataclass(frozen=True)
class Bench:
    """What the tables share."""

    recording: str
    validation: str | None
    scratch: Path
    repeats: int
    epochs: int
    scale: float
    """Shrinks the large inputs, for a quick look."""

    def resized(self, rows: int) -> str:
        """The recording cut or repeated to `rows`."""
        return self.excerpt(range(max(20, round(rows * self.scale))))

    def excerpt(self, rows: range) -> str:
        """A recording of links to the images of these rows, under a new clock."""
        folder = self.scratch / f"rows-{rows.start}-{rows.stop}"
        if not folder.exists():
            (folder / "IMG").mkdir(parents=True)
            log = read_log(find_recording(Path(self.recording))[0])
            lines = []
            for row in rows:
                moment = datetime.datetime(2020, 1, 1) + datetime.timedelta(seconds=row / 10)
                stamp = moment.strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
                originals, values = log.names[row % len(log.rows)], log.rows[row % len(log.rows)]
                names = [
                    name and f"{camera}_{stamp}.jpg"
                    for camera, name in zip(CAMERAS, originals, strict=True)
                ]
                for name, original in zip(names, originals, strict=True):
                    if name:
                        (folder / "IMG" / name).symlink_to(log.image_folder.resolve() / original)
                steering = values["steering"] / STEERING_SCALE[log.steering_unit]
                lines.append(f"{','.join(names)},{steering.clip(-1, 1)},1,0,30\n")
            (folder / "driving_log.csv").write_text("".join(lines))
        return str(folder)


@dataclass
class Table:
    title: str
    measure: str
    """The figure that is compared."""
    runs: dict[str, list[Figures]] = field(default_factory=dict)
    """By contender. The others are compared with the first."""
    ratios: bool = True
    also: tuple[str, ...] = ()
    """Other figures to show."""
    each: bool = False
    """Show every round's figures, not their median."""

    def values(self, name: str, figure: str | None = None) -> list[float]:
        return [run[figure or self.measure] for run in self.runs[name]]

    def advantage(self, name: str) -> list[float]:
        """How many times better the first contender did than this one, round by round."""
        pairs = zip(self.values(next(iter(self.runs))), self.values(name), strict=True)
        more_is_better = self.measure.endswith("/s")
        return [ours / theirs if more_is_better else theirs / ours for ours, theirs in pairs]

    def markdown(self) -> str:
        header = [self.title, self.measure, *["First row's advantage"] * self.ratios, *self.also]
        rows = [header, ["---"] * len(header)]
        main, other = (_listed, _listed) if self.each else (_spread, _median)
        for place, (name, runs) in enumerate(self.runs.items()):
            advantage = _spread(self.advantage(name), "×") if place and self.ratios else ""
            others = [other(self.values(name, key)) if key in runs[0] else "" for key in self.also]
            rows.append([name, main(self.values(name)), *[advantage] * self.ratios, *others])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _number(value: float) -> str:
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _listed(values: list[float]) -> str:
    return ", ".join(map(_number, values))


def _median(values: list[float]) -> str:
    return _number(statistics.median(values))


def _spread(values: list[float], unit: str = "") -> str:
    extremes = f" ({_number(min(values))}–{_number(max(values))})" * (len(values) > 1)
    return _median(values) + unit + extremes


def compare(table: Table, contenders: dict[str, Contender], repeats: int) -> Table:
    """Run everyone once, then everyone again: the machine's moods then hit all alike."""
    with progress_bar(table.title, repeats * len(contenders), "runs", show=True) as bar:
        for _ in range(repeats):
            for name, contender in contenders.items():
                table.runs.setdefault(name, []).append(contender())
                bar.update()
    return table


@contextmanager
def started(
    arguments: list[str], env: dict[str, str] | None = None, core: int | None = None
) -> Iterator["subprocess.Popen[str]"]:
    """`python -m ...` in an empty folder, with an empty conversion cache."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(ROOT), "BCNET_CACHE_DIR": folder, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            preexec_fn=None if core is None else lambda: os.sched_setaffinity(0, {core}),
        )
        try:
            yield process
        except BaseException:
            errors.seek(0)
            print(errors.read()[-3000:], file=sys.stderr)
            raise
        finally:
            process.kill()
            process.wait()


def output_of(process: "subprocess.Popen[str]", status: int = 0) -> str:
    output = process.communicate()[0]
    if process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return output


def contender_arguments(function: str, **arguments: Any) -> list[str]:
    return ["benchmarks.contenders", function, json.dumps(arguments)]


def fresh(function: str, env: dict[str, str] | None = None, /, **arguments: Any) -> Contender:
    """A function of `benchmarks.contenders`. `seconds` is its whole process, imports included."""

    def run() -> Figures:
        start = time.perf_counter()
        with started(contender_arguments(function, **arguments), env) as process:
            figures = json.loads(output_of(process).splitlines()[-1])
            return {"seconds": time.perf_counter() - start, **figures}

    return run


def command(name: str, *arguments: object, status: int = 0) -> Contender:
    """One of bcnet's commands, from start to exit."""

    def run() -> Figures:
        start = time.perf_counter()
        with started([f"bcnet.cli.{name}", *map(str, arguments)]) as process:
            output_of(process, status)
            return {"seconds": time.perf_counter() - start}

    return run
