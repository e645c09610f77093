"""What many test files need: small recordings, real ones, and our commands as processes."""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent


def shared(name):
    """A path in the folder of real recordings, which users don't have."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}")
    return path


def command_line(name, *arguments):
    return [sys.executable, "-m", f"bcnet.cli.{name}", *map(str, arguments)]


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(ROOT), **extra}


def bcnet(name, *arguments, env=None, timeout=300, **options):
    """Run `bcnet-<name>` to its end."""
    return subprocess.run(
        command_line(name, *arguments),
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )


def assert_refused(result, *words):
    """One line on standard error that holds `words`, and a non-zero exit."""
    assert result.returncode != 0
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def write_recording(folder, rows=40, *, seed=0, size=(160, 320), steering=None, speed=30.0):
    """A simulator recording at 10 Hz. Each image is unique, with a bar placed by the steering."""
    random = np.random.default_rng(seed)
    (folder / "IMG").mkdir(parents=True)
    steering = random.uniform(-0.5, 0.5, rows).round(4) if steering is None else steering
    height, width = size
    lines = []
    for row, (angle, mph) in enumerate(zip(steering, np.broadcast_to(speed, rows), strict=True)):
        moment = datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=seed, seconds=row / 10)
        stamp = moment.strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
        names = [f"IMG/{camera}_{stamp}.jpg" for camera in ("center", "left", "right")]
        for name in names:
            blotches = Image.fromarray(random.integers(0, 120, (5, 10, 3), dtype=np.uint8))
            pixels = np.array(blotches.resize((width, height)))
            bar = int(width * (0.5 + 0.45 * angle))
            pixels[:, bar - 6 : bar + 6] = 255
            Image.fromarray(pixels).save(folder / name)
        lines.append(f"{','.join(names)},{angle},0.5,0,{mph}\n")
    (folder / "driving_log.csv").write_text("".join(lines))
    return folder
