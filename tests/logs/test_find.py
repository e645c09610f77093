import pytest

from bcnet.errors import BcnetError
from bcnet.logs import find_recording, passed_over_logs
from tests.logs.support import image_names, joined, read, spell


def write(folder, *names):
    for name in names:
        (folder / name).write_text(joined(spell()))
    return [folder / name for name in names]


def test_the_usual_name_wins_and_the_others_are_told(tmp_path):
    log, backup = write(tmp_path, "Driving_Log.CSV", "driving_log - Copy.csv")
    assert find_recording(tmp_path) == [log]
    assert passed_over_logs(tmp_path) == [backup]
    assert find_recording(backup) == [backup]


def test_otherwise_every_driving_log_counts_and_no_other_table(tmp_path):
    logs = write(tmp_path, "lap 1.csv", "lap 2.csv", "._lap 1.csv")[:2]
    (tmp_path / "history.csv").write_text("epoch,loss\n1,0.5\n")
    (tmp_path / "files.csv").write_text("a.jpg,cat\n")
    assert find_recording(tmp_path) == logs
    assert passed_over_logs(tmp_path) == []


def test_sub_folders_are_not_searched(tmp_path):
    (tmp_path / "lap").mkdir()
    write(tmp_path / "lap", "driving_log.csv")
    (tmp_path / "manifest.json").write_text("{}")
    assert find_recording(tmp_path) == []


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(BcnetError, match="absent: no such file"):
        find_recording(tmp_path / "absent")


@pytest.mark.parametrize("place", ["IMG", "img", "images", "."])
def test_images_are_found_where_they_are(tmp_path, place):
    (tmp_path / "IMG").mkdir()
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / place / image_names(0)[0]).touch()
    assert read(tmp_path, spell()).image_folder.samefile(tmp_path / place)
