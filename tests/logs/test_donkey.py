import json

import numpy as np
import pytest

from bcnet.errors import BcnetError
from bcnet.logs import find_recording, read_log
from tests.logs.support import joined
from tests.support import shared


def records(count=12):
    return [
        {
            "_index": index,
            "_session_id": "a",
            "_timestamp_ms": 1_700_000_000_000 + 50 * index,
            "cam/image_array": f"{index}_cam.jpg",
            "user/angle": index / 100,
            "user/throttle": 0.5,
            "user/mode": "user",
        }
        for index in range(count)
    ]


def write_v2(folder, content, erased=()):
    lines = list(map(json.dumps, content))
    catalogs = {"catalog_9.catalog": lines[:5], "catalog_10.catalog": lines[5:]}
    for name, part in catalogs.items():
        (folder / name).write_text(joined(part))
    listing = json.dumps({"paths": list(catalogs), "deleted_indexes": list(erased)})
    (folder / "manifest.json").write_text(joined(["[]", "[]", "{}", "{}", listing]))
    return folder / "manifest.json"


def write_v1(folder, content, erased=()):
    for index, record in enumerate(content):
        (folder / f"record_{index}.json").write_text(json.dumps(record))
    (folder / "exclude.json").write_text(json.dumps(list(erased)))
    (folder / "meta.json").write_text("{}")
    return folder / "meta.json"


both_versions = pytest.mark.parametrize("write", [write_v1, write_v2])


@both_versions
def test_erased_and_autopilot_records_leave_holes(tmp_path, write):
    content = records()
    content[6]["user/mode"] = "local_angle"
    for record in content[10:]:
        record["_session_id"] = "b"
    index_file = write(tmp_path, content, erased=[3, *range(100, 9000), 2])
    assert find_recording(index_file) == find_recording(tmp_path) == [tmp_path]
    log = read_log(tmp_path)
    assert log.rows["steering"].tolist() == [i / 100 for i in (0, 1, 4, 5, 7, 8, 9, 10, 11)]
    assert log.rows["drive"].tolist() == [0, 0, 1, 1, 2, 2, 2, 3, 3]
    assert log.left_out == {"erased": 2, "autopilot": 1}
    assert log.damage == []


@both_versions
def test_only_the_image_and_the_angle_are_needed(tmp_path, write):
    content = records()
    content[0] = {"_index": 0, "cam/image_array": "../a.jpg", "user/angle": -1, "timestamp": None}
    del content[1]["user/angle"]
    content[2] = "not a record"
    write(tmp_path, content)
    log = read_log(tmp_path)
    assert (log.names[0].tolist(), log.rows["steering"][0]) == (["a.jpg", "", ""], -1)
    assert np.isnan(log.rows[["time", "throttle"]][0].tolist()).all()
    places = sorted(damage.place.rpartition("/")[2] for damage in log.damage)
    assert places in (
        ["record_1.json", "record_2.json"],
        ["catalog_9.catalog:2", "catalog_9.catalog:3"],
    )


@both_versions
def test_a_tub_with_no_labels_says_why(tmp_path, write):
    write(tmp_path, [record | {"user/mode": "local"} for record in records()])
    with pytest.raises(BcnetError, match="12 autopilot"):
        read_log(tmp_path)


@pytest.mark.parametrize("name", ["manifest.json", "catalog_10.catalog"])
def test_a_missing_file_is_never_a_shorter_tub(tmp_path, name):
    write_v2(tmp_path, records())
    (tmp_path / name).unlink()
    with pytest.raises(BcnetError, match=f"{name}.* missing"):
        read_log(tmp_path)


@pytest.mark.parametrize(
    ("write", "name"), [(write_v2, "manifest.json"), (write_v1, "exclude.json")]
)
def test_a_broken_list_of_erased_records_is_refused(tmp_path, write, name):
    write(tmp_path, records(), erased=[1, 2])
    (tmp_path / name).write_text((tmp_path / name).read_text()[:-4])
    with pytest.raises(BcnetError, match=f"{name}: .*erased"):
        read_log(tmp_path)


@pytest.mark.parametrize(("name", "count"), [("donkey-tub-v1", 30), ("donkey-tub-v2", 2391)])
def test_real_tubs(name, count):
    log = read_log(shared(f"recordings/{name}"))
    assert (len(log.rows), log.damage) == (count, [])
    assert (np.diff(log.rows["time"]) > 0).all()
    assert all((log.image_folder / image).is_file() for image in log.names[:, 0])
