"""Format version 1 is frozen: never write `version-1/` again, and never loosen these tests."""

import re
from pathlib import Path

import numpy as np

from bcnet.records import convert, read_data
from tests.records.support import examples, shards_in
from tests.support import ROOT

FROZEN = Path(__file__).parent / "version-1"
NEW_YEAR_2024 = 1_704_067_200


def test_version_1_opens_whole():
    data = read_data(FROZEN, verify=True)
    assert (data.frame_size, data.steering_unit) == ((8, 16), "normalised")
    assert data.frames[["drive", "steering", "throttle", "brake", "speed"]].tolist() == [
        (0, -0.25, 0.5, 0, 10),
        (0, 0.0, 1, 0, 20.5),
        (1, 0.1, 0, 0.75, 30),
    ]
    assert (data.frames["time"] - NEW_YEAR_2024).tolist() == [0, 0.5, 60]
    names = data.names()
    assert names[0, 1] == "left_2024_01_01_00_00_00_000.jpg"
    assert (names != "").tolist() == [[True] * 3, [True, False, True], [True] * 3]
    for row, camera in np.argwhere(names != ""):
        grey = 80 * row + 20 * camera
        np.testing.assert_allclose(data.pixels(row, camera), np.full((8, 16, 3), grey), atol=1)
    assert data.notes() == [
        "Skipped 1 damaged side image:",
        "  /recordings/gone/IMG/left_2024_01_01_00_00_00_500.jpg: the image is missing",
    ]


def test_this_release_writes_the_same_records(tmp_path, out):
    (tmp_path / "lap/IMG").mkdir(parents=True)
    frozen, lines = examples(*shards_in(FROZEN)), []
    for example in frozen:
        names = [example.get(f"name/{c}", b"").decode() for c in ("center", "left", "right")]
        for name in filter(None, names):
            (tmp_path / "lap/IMG" / name).write_bytes(example["image/" + name.split("_")[0]])
        numbers = [str(example[key]) for key in ("steering", "throttle", "brake", "speed")]
        lines.append(",".join(names + numbers) + "\n")
    (tmp_path / "lap/driving_log.csv").write_text("".join(lines))
    convert(tmp_path / "lap", out)
    assert examples(*shards_in(out)) == frozen
    # Old and new shards of one frame must still be known for duplicates.
    assert read_data([FROZEN, out]).duplicates == 3


def test_the_documented_example_runs(lap, out, monkeypatch):
    convert(lap, out)
    monkeypatch.chdir(out.parent)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S)
    variables = {}
    exec(example, variables)
    assert variables["images"].shape == (12, 16, 32, 3)
