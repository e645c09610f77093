"""Converting into a folder that is in use, and recordings that change afterwards."""

import os
import shutil

import pytest

from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from tests.records.support import (
    contents,
    examples,
    flip_bit,
    image,
    keep_rows,
    record,
    repaint,
    shards_in,
    steering,
    steering_in,
)


def test_appending_leaves_the_old_shards_alone(lap, other, out):
    convert(lap, out)
    (old,) = shards_in(out)
    os.utime(old, (0, 0))
    convert(other, out, append=True)
    assert "0 converted, 2 kept" in convert([lap, other], out).describe()
    assert old.stat().st_mtime == 0
    assert steering_in(read_data(out)) == steering(lap, other)


def test_the_order_does_not_depend_on_what_was_kept(lap, other, out):
    convert(other, out)
    convert([lap, other], out)
    assert steering_in(read_data(out)) == steering(lap, other)


def test_old_shards_go_and_foreign_files_stay(lap, other, out):
    out.mkdir()
    foreign = ["notes.txt", "x.index.npz", "0123456789abcdef-00000-of-00001.tfrecord"]
    for name in foreign:
        (out / name).write_bytes(b"")
    convert(lap, out, shards=3)
    convert(lap, out, shards=2)
    assert "Removed the earlier shards" in convert(other, out).describe()
    assert set(foreign) < set(os.listdir(out))
    assert len(os.listdir(out)) == len(foreign) + 3
    found = [example["steering"] for example in examples(*shards_in(out))]
    assert found == pytest.approx(steering(other))


def test_a_foreign_manifest_is_not_replaced(lap, out):
    out.mkdir()
    (out / "manifest.json").write_text('{"name": "my site"}')
    with pytest.raises(BcnetError, match=r"manifest\.json: not a whole bcnet manifest"):
        convert(lap, out, overwrite=True)
    assert contents(out) == {"manifest.json": b'{"name": "my site"}'}


@pytest.mark.parametrize("removed", [".", "IMG"])
def test_shards_outlive_their_recording_and_are_not_dropped_unasked(lap, other, out, removed):
    expected = steering(lap)
    convert(lap, out)
    shutil.rmtree(lap / removed)
    with pytest.raises(BcnetError, match=r"only copy of .*first lap"):
        convert(other, out)
    assert steering_in(read_data(out)) == expected
    convert(other, out, overwrite=True)
    assert steering_in(read_data(out)) == steering(other)


def test_appending_from_a_reused_folder_loses_nothing(tmp_path, lap, out):
    expected = steering(lap)
    convert(lap, out)
    shutil.rmtree(lap)
    record(lap, seed=5)
    with pytest.raises(BcnetError, match="only copy of an earlier recording"):
        convert(lap, out, append=True)
    moved = lap.rename(tmp_path / "moved")
    convert(moved, out, append=True)
    assert steering_in(read_data(out)) == expected + steering(moved)


def test_converting_again_repairs_a_shard(lap, out):
    convert(lap, out)
    before = shards_in(out)[0].read_bytes()
    flip_bit(shards_in(out)[0], 500)
    convert(lap, out)
    assert shards_in(out)[0].read_bytes() == before


def repaint_keeping_the_date(lap):
    status = image(lap, 3).stat()
    repaint(image(lap, 3))
    os.utime(image(lap, 3), ns=(status.st_atime_ns, status.st_mtime_ns))


def relabel(lap):
    log = lap / "driving_log.csv"
    log.write_text(log.read_text().replace(",0.5,", ",0.7,", 1))


CHANGES = {
    "rows removed": lambda lap: keep_rows(lap, slice(2, None)),
    "a value edited": relabel,
    "an image replaced": repaint_keeping_the_date,
    "a side image removed": lambda lap: image(lap, 3, 1).unlink(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_recording_is_never_served_stale(lap, out, change):
    def held(data):
        return data.frames[["steering", "throttle"]].tolist(), data.frames["digest"].tolist()

    convert(lap, out)
    before = held(read_data(lap, sharded=True))
    change(lap)
    with pytest.raises(BcnetError, match=r"stale: .*first lap"):
        read_data(out)
    convert(lap, out, append=True)
    assert held(read_data(out)) == held(read_data(lap, sharded=True)) == held(read_data(lap))
    assert held(read_data(out)) != before
    assert len(shards_in(out)) == 1


@pytest.mark.parametrize(
    "change",
    [lambda lap: keep_rows(lap, slice(0)), lambda lap: [image(lap, n).unlink() for n in range(6)]],
    ids=["log emptied", "half the images removed"],
)
def test_a_change_too_large_to_convert_is_a_change_too(lap, out, change):
    convert(lap, out)
    change(lap)
    with pytest.raises(BcnetError, match="stale"):
        read_data(out)


def test_touching_a_recording_is_no_change(lap, out):
    convert(lap, out)
    os.utime(image(lap, 0), (0, 0))
    assert len(read_data(out)) == 12
