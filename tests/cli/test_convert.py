import os
import resource
import subprocess
import sys

import pytest

from bcnet import storage
from bcnet.records import convert, read_data
from tests.records.support import contents, record, shards_in, steering, steering_in
from tests.support import ROOT, assert_refused, bcnet, environment


@pytest.fixture(scope="module")
def laps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laps")
    return [record(folder / f"lap {seed}", seed=seed) for seed in range(2)]


def test_the_tool_converts_without_tensorflow(laps, tmp_path):
    tool = [sys.executable, "-X", "importtime", ROOT / "tools/make_tfrecords.py"]
    command = [*tool, "-i", *laps, "-o", tmp_path, "--shards=3", "--verbose"]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    assert "24 frames in 6 shards" in result.stdout
    assert "numpy" in result.stderr and "tensorflow" not in result.stderr
    assert steering_in(read_data(tmp_path)) == steering(*laps)


def test_jobs_and_appending(laps, tmp_path):
    for lap, flags in ((0, ["--job", "1/2"]), (0, ["--job=2/2"]), (1, ["--append"])):
        assert bcnet("convert", "-i", laps[lap], "-o", tmp_path, *flags).returncode == 0
    assert steering_in(read_data(tmp_path)) == steering(*reversed(laps))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-i", "two\nlines"], "no such file"),
        (["--job", "3/2"], "jobs count from 1 to 2"),
        (["--job", "half"], "expected K/N"),
        (["--shards", "0"], "at least 1"),
        (["-o", "file"], "cannot be written"),
    ],
)
def test_mistakes_take_one_line(laps, tmp_path, flags, cause):
    (tmp_path / "file").touch()
    assert_refused(bcnet("convert", "-i", laps[0], "-o", "out", *flags, cwd=tmp_path), cause)
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize("room", [0, 5000])
def test_a_full_disk_leaves_the_earlier_output(laps, tmp_path, room):
    convert(laps[0], tmp_path)
    before = contents(tmp_path)
    limited = f"""
import resource
from bcnet.cli.convert import main
resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room}))
main()"""
    command = [sys.executable, "-B", "-c", limited, "-i", laps[1], "-o", tmp_path]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert_refused(result, tmp_path, "File too large")
    assert contents(tmp_path) == before


def test_a_second_run_on_one_output_is_refused(laps, tmp_path):
    with storage.claim(tmp_path / "manifest.json"):
        result = bcnet("convert", "-i", laps[0], "-o", tmp_path)
    assert_refused(result, tmp_path, "another run")
    assert not shards_in(tmp_path)
