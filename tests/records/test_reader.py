"""Opening shard folders: broken ones, newer ones, large ones."""

import json
import os
import shutil
import tracemalloc

import pytest

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from tests.records.support import flip_bit, record, shards_in

FAULTS = {
    "missing": os.remove,
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size - 30),
    "flipped early": lambda path: flip_bit(path, 0),
    "flipped midway": lambda path: flip_bit(path, path.stat().st_size // 2),
}


@pytest.mark.parametrize("pattern", ["*1-of-00002.tfrecord", "*.npz"])
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_broken_file_is_named(lap, out, pattern, fault):
    convert(lap, out, shards=2)
    (path,) = out.glob(pattern)
    fault(path)
    with pytest.raises(BcnetError, match=f"{path.name}: .*Convert its recording again"):
        read_data(out, verify=True)


def test_a_shard_cut_between_records_is_noticed_on_opening(lap, out):
    convert(lap, out)
    os.truncate(shards_in(out)[0], read_data(out).frames["offset"].max())
    with pytest.raises(BcnetError, match=r"tfrecord: .*truncated"):
        read_data(out)


def test_a_corrupt_record_is_named_when_reached(lap, out):
    convert(lap, out)
    data = read_data(out)
    offset = data.frames["offset"][4]
    flip_bit(shards_in(out)[0], offset + 100)
    with pytest.raises(BcnetError, match=f"tfrecord: .*at byte {offset:,}"):
        data.jpeg(4)


def test_no_flipped_bit_in_an_index_changes_the_frames(tmp_path, out):
    convert(record(tmp_path / "lap", 60), out)
    shutil.rmtree(tmp_path / "lap")
    (index,) = out.glob("*.npz")
    expected = read_data(out).frames.tobytes()
    for at in [*range(400), *range(-200, 0)]:  # the archive's and the arrays' headers
        flip_bit(index, at)
        try:
            assert read_data(out).frames.tobytes() == expected
        except BcnetError as error:
            assert index.name in str(error)
        flip_bit(index, at)


EDITS = {
    "version 2, newer": lambda manifest, entry: manifest.update(version=2, recordings=None),
    "lacks 'recordings'": lambda manifest, entry: manifest.pop("recordings"),
    "not a whole": lambda manifest, entry: entry.update(shards=[]),
    "wrong type": lambda manifest, entry: entry.update(source=None),
    "not a plain name": lambda manifest, entry: entry.update(shards={"../x.tfrecord": 1}),
    "does not match": lambda manifest, entry: entry["shards"].popitem(),
}


@pytest.mark.parametrize("cause", EDITS)
def test_a_manifest_that_cannot_be_trusted_is_refused(lap, out, cause):
    convert(lap, out, shards=2)
    manifest = json.loads((out / "manifest.json").read_text())
    EDITS[cause](manifest, manifest["recordings"][0])
    (out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BcnetError, match=cause):
        read_data(out)


def test_shards_without_a_manifest_are_not_trusted(lap, out):
    convert(lap, out)
    (out / "manifest.json").unlink()
    with pytest.raises(BcnetError, match="did not finish"):
        read_data(out)


def test_ten_thousand_shards_open_unread_and_in_little_memory(tmp_path, out, monkeypatch):
    lap = record(tmp_path / "lap", 1)
    (lap / "driving_log.csv").write_text((lap / "driving_log.csv").read_text() * 10_000)
    convert(lap, out, shards=10_000)
    shutil.rmtree(lap)
    opened, open_file = [], storage.open_file
    monkeypatch.setattr(storage, "open_file", lambda path: opened.append(path) or open_file(path))
    tracemalloc.start()
    try:
        assert len(read_data(out).shards) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert [os.path.splitext(path)[1] for path in opened] == [".json", ".npz"]
