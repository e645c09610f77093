"""What a conversion writes, and what it skips or refuses."""

import csv
import datetime
import os
import shutil

import numpy as np
import pytest

from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from bcnet.rig import CAMERAS
from tests.records.support import (
    contents,
    examples,
    image,
    logged,
    record,
    repaint,
    shards_in,
    steering,
    steering_in,
)
from tests.support import shared


def test_plain_tensorflow_reads_what_was_recorded(lap, other, out):
    shutil.copytree(other / "IMG", lap / "IMG", dirs_exist_ok=True)
    with open(lap / "driving_log.csv", "a") as log:
        log.write((other / "driving_log.csv").read_text())
    convert(lap, out, shards=3)
    for row, (found, cells) in enumerate(zip(examples(*shards_in(out)), logged(lap), strict=True)):
        moment = datetime.datetime.strptime(cells[0] + "Z", "IMG/center_%Y_%m_%d_%H_%M_%S_%f.jpg%z")
        paths = {camera: lap / cell for camera, cell in zip(CAMERAS, cells, strict=False)}
        assert found == {
            **{f"image/{camera}": path.read_bytes() for camera, path in paths.items()},
            **{f"name/{camera}": path.name.encode() for camera, path in paths.items()},
            "drive": row // 12,
            "time_ms": round(moment.timestamp() * 1000),
            "steering": np.float32(cells[3]),
            "throttle": 0.5,
            "brake": 0,
            "speed": 30,
        }


def test_shards_are_balanced_and_each_samples_the_whole_recording(tmp_path, out):
    convert(record(tmp_path / "long", 101), out, shards=4)
    times = [[example["time_ms"] for example in examples(shard)] for shard in shards_in(out)]
    assert sorted(map(len, times)) == [25, 25, 25, 26]
    assert all(each[-1] - each[0] > 7000 for each in times)


def test_the_index_finds_every_image(lap, out):
    convert(lap, out, shards=5)
    data = read_data(out)
    assert steering_in(data) == steering(lap)
    for row, camera in np.ndindex(12, 3):
        assert data.jpeg(row, camera) == image(lap, row, camera).read_bytes()
        assert data.names()[row, camera] == image(lap, row, camera).name


def test_every_spelling_converts_alike(tmp_path):
    with open(shared("log-forms/expected.csv")) as file:
        expected = list(csv.DictReader(file))
    written = set()
    for log in shared("log-forms/same").glob("*.csv"):
        convert(log, tmp_path / log.stem)
        data = read_data(tmp_path / log.stem)
        assert steering_in(data) == pytest.approx([float(row["steering"]) for row in expected])
        assert data.names().tolist() == [[row[camera] for camera in CAMERAS] for row in expected]
        written.add(tuple(shard.read_bytes() for shard in shards_in(tmp_path / log.stem)))
    assert len(written) == 1


def test_what_a_tub_lacks_is_left_out(out):
    convert(shared("recordings/donkey-tub-v1"), out)
    found = examples(*shards_in(out))
    assert len(found) == 30
    assert not {"image/left", "name/right", "speed", "brake"} & {*found[0]}


DAMAGE = {
    "missing": os.remove,
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "not a JPEG": lambda path: path.write_text("<html>"),
    "8x8, not 32x16": lambda path: repaint(path, (8, 8)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_image_costs_its_row_or_only_itself(lap, out, cause):
    centre, side = image(lap, 0), image(lap, 5, 1)
    DAMAGE[cause](centre)
    DAMAGE[cause](side)
    report = convert(lap, out).describe().splitlines()
    assert report[1::2] == ["Skipped 1 damaged row:", "Skipped 1 damaged side image:"]
    for line, path in zip(report[2::2], (centre, side), strict=True):
        assert str(path) in line and cause in line.removeprefix(f"  {path}")
    assert steering_in(read_data(out)) == steering(lap)[1:]
    cameras = [[c for c in CAMERAS if f"image/{c}" in each] for each in examples(*shards_in(out))]
    assert cameras == [[*CAMERAS]] * 4 + [["center", "right"]] + [[*CAMERAS]] * 6


def test_too_much_damage_is_refused_and_leaves_the_folder_as_it_was(lap, other, out):
    convert(other, out)
    before = contents(out)
    for row in range(3):
        image(lap, row).unlink()
    with pytest.raises(BcnetError, match="3 of 12 rows are damaged"):
        convert(lap, out)
    assert contents(out) == before


@pytest.mark.parametrize("mixed", ["frame sizes", "steering units"])
def test_mixtures_are_refused(tmp_path, lap, out, mixed):
    odd = record(tmp_path / "odd", seed=2, size=(16, 48 if mixed == "frame sizes" else 32))
    if mixed == "steering units":
        (odd / "data.txt").write_text("".join(f"{row[0]} 11.5\n" for row in logged(odd)))
        (odd / "driving_log.csv").unlink()
    convert(lap, out)
    before = contents(out)
    for attempt in (
        lambda: convert([lap, odd], out),
        lambda: convert(odd, out, append=True),
        lambda: read_data([out, odd]),
    ):
        with pytest.raises(BcnetError, match=f"{mixed} cannot be mixed: .*first lap.*odd"):
            attempt()
    assert contents(out) == before


def test_recordings_may_use_the_same_image_names(tmp_path, out):
    first, second = record(tmp_path / "all/a"), record(tmp_path / "all/b", seed=1)
    for path, name in zip(*(sorted((r / "IMG").iterdir()) for r in (second, first)), strict=True):
        path.rename(path.with_name(name.name))
    shutil.copy(first / "driving_log.csv", second)
    convert(tmp_path / "all", out)
    data = read_data(out)
    expected = [image(each, row).read_bytes() for each in (first, second) for row in range(12)]
    assert [data.jpeg(row) for row in range(len(data))] == expected
    assert data.frames["drive"].tolist() == [0] * 12 + [1] * 12


def test_frames_given_twice_count_once(tmp_path, lap, out):
    copy = shutil.copytree(lap, tmp_path / "copy")
    assert "12 duplicate frames" in convert([lap, lap, copy], out).describe()
    assert steering_in(read_data([out, lap])) == steering(lap)


def test_a_read_only_recording_is_left_untouched(lap, out):
    paths = [lap, *lap.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = [path.stat().st_ctime_ns for path in paths]
    convert(lap, out)
    assert len(read_data([lap, out], sharded=True)) == 12
    assert [path.stat().st_ctime_ns for path in paths] == before


def test_shards_may_not_hide_recordings(tmp_path, lap):
    for inputs, output in ((lap / "driving_log.csv", lap), (tmp_path, tmp_path)):
        with pytest.raises(BcnetError, match="a folder of their own"):
            convert(inputs, output)
    assert not shards_in(tmp_path)


def test_another_programs_tfrecord_does_not_hide_a_recording(lap):
    (lap / "train.tfrecord").write_bytes(b"theirs")
    assert len(read_data(lap)) == 12


@pytest.mark.parametrize("jobs", [[None], [(1, 2), (2, 2)]])
def test_the_output_may_lie_among_the_inputs(tmp_path, lap, out, jobs):
    for job in jobs * 2:
        convert(tmp_path, out, job=job)
    assert steering_in(read_data(out)) == steering(lap)


@pytest.mark.parametrize("jobs", [[None], [(1, 2), (2, 2)]])
def test_remote_shards(tmp_path, lap, other, jobs):
    folder = f"ram://{tmp_path.name}/shards"
    for inputs in ([lap], [lap, other]):
        for job in jobs:
            convert(inputs, folder, job=job, shards=2)
    data = read_data(folder, verify=True)
    assert steering_in(data) == steering(lap, other)
    assert data.jpeg(23, 2) == image(other, 11, 2).read_bytes()
    assert len(examples(*data.shards)) == 24
