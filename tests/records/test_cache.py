"""Automatic conversions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bcnet.errors import BcnetError
from bcnet.records import read_data
from tests.records.support import contents, flip_bit, record, shards_in, steering, steering_in
from tests.support import environment

READ = "import sys, bcnet.records as r; print(r.read_data(sys.argv[1:], sharded=True).shards[0])"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BCNET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start_reading(*recordings):
    command = [sys.executable, "-c", READ, *recordings]
    return subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True)


def shard_of(reader):
    shard = reader.communicate(timeout=300)[0].strip()
    assert reader.returncode == 0
    return Path(shard)


def test_a_conversion_is_kept_and_repaired(lap, cache):
    read_data(lap)
    assert not cache.exists()
    read_data(lap, sharded=True)
    (shard,) = shards_in(cache / "shards")
    os.utime(shard, (0, 0))
    read_data(lap, sharded=True)
    assert shard.stat().st_mtime == 0
    flip_bit(shard, 500)
    assert steering_in(read_data(lap, sharded=True, verify=True)) == steering(lap)


def test_runs_that_start_together_share_one_conversion(lap, cache):
    readers = [start_reading(lap) for _ in range(3)]
    assert [*{*map(shard_of, readers)}] == shards_in(cache)


def test_the_least_recently_used_go_past_the_bound(tmp_path, lap, other, cache, monkeypatch):
    first, second = shard_of(start_reading(lap)), shard_of(start_reading(other))
    size = sum(map(len, contents(cache).values()))
    os.utime(first.parent, (1, 1))
    os.utime(second.parent, (2, 2))
    shard_of(start_reading(lap))
    (cache / "shards/mine").mkdir()
    monkeypatch.setenv("BCNET_CACHE_GB", str(1.25 * size / 1e9))
    read_data(record(tmp_path / "third", seed=2), sharded=True)
    assert first.exists() and not second.exists()
    assert (cache / "shards/mine").exists()


def test_a_conversion_in_use_outlasts_the_bound(lap, other, cache, monkeypatch):
    monkeypatch.setenv("BCNET_CACHE_GB", "0")
    data = read_data(lap, sharded=True)
    shard_of(start_reading(other))
    assert os.path.exists(data.shards[0])


@pytest.mark.parametrize("bound", ["10GB", "nan", "-1"])
def test_a_wrong_bound_is_refused(lap, cache, monkeypatch, bound):
    monkeypatch.setenv("BCNET_CACHE_GB", bound)
    with pytest.raises(BcnetError, match="BCNET_CACHE_GB must be a number"):
        read_data(lap, sharded=True)


def test_an_unusable_place_names_the_setting(lap, cache):
    cache.write_text("a file")
    with pytest.raises(BcnetError, match="Set BCNET_CACHE_DIR"):
        read_data(lap, sharded=True)
