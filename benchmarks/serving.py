"""Tables of a saved model in use: its exports, the driving server and evaluation."""

import base64
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

import bcnet
from bcnet.rig import SIMULATOR
from benchmarks.contenders.work import Figures
from benchmarks.harness import Bench, Contender, Table, command, compare, fresh, started

_FRAMES = 1000
_PAUSE_SECONDS = 0.005
_EXPORTS = {
    "float32.tflite": [],
    "float16.tflite": ["--quantize=float16"],
    "int8.tflite": ["--quantize=int8"],
    "model.onnx": [],
    "saved_model": [],
}


def serving(bench: Bench) -> Iterator[Table]:
    recording, model = bench.resized(100), bench.scratch / "model.keras"
    data = bcnet.read_data(recording)
    if data.frame_size != SIMULATOR.frame_size:
        return
    command("train", "-i", recording, "-o", model, "-n1")()
    for name, flags in _EXPORTS.items():
        command("export", model, "-o", bench.scratch / name, "-i", recording, *flags)()

    def served(path: Path) -> Contender:
        files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
        size = {"MB": sum(file.stat().st_size for file in files) / 1e6}
        predict = fresh("jobs.predict", model=str(path), recording=recording)
        return lambda: {**size, **predict(), **_drive(path, data.jpeg(0))}

    contenders = {f"`{name}`": served(bench.scratch / name) for name in (model.name, *_EXPORTS)}
    also = ("first reply ms", "predict ms", "ready s", "MB")
    table = Table("bcnet-drive, `nvidia`", "p99 reply ms", ratios=False, also=also)
    yield compare(table, contenders, bench.repeats)
    lap = fresh("jobs.evaluate", model=str(model), recording=bench.resized(830))
    table = Table("Evaluation, after the import", "seconds", ratios=False)
    yield compare(table, {"offline and replay of one lap's frames": lap}, bench.repeats)


def _drive(model: Path, jpeg: bytes) -> Figures:
    fields = {"steering_angle": "0.0", "throttle": "0.0", "speed": "9.0"}
    message = "42" + json.dumps(["telemetry", {**fields, "image": base64.b64encode(jpeg).decode()}])
    start = time.perf_counter()
    with started(["bcnet.cli.drive", str(model), "--port=0"]) as server:
        assert server.stdout
        address = re.findall(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
        ready = time.perf_counter() - start
        milliseconds = []
        with connect(f"ws://{address}/socket.io/?EIO=4&transport=websocket", proxy=None) as socket:
            socket.recv(), socket.recv()
            for _ in range(_FRAMES):
                time.sleep(_PAUSE_SECONDS)
                start = time.perf_counter()
                socket.send(message)
                socket.recv()
                milliseconds.append(1000 * (time.perf_counter() - start))
    return {
        "ready s": ready,
        "first reply ms": milliseconds[0],
        "p99 reply ms": float(np.percentile(milliseconds, 99)),
    }
