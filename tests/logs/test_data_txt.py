import numpy as np
import pytest

from bcnet import rig
from bcnet.errors import BcnetError
from tests.logs.support import joined, read

PLAIN = ["0.jpg 0.000000", "1.jpg 11.700000", "2.jpg -159.930000"]
TIMES = ["05:36:61", "05:36:110", "09:00:0"]
TIMED = [f"{line},2018-07-01 18:{time}" for line, time in zip(PLAIN, TIMES, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        TIMED,
        "\r\n".join(PLAIN),
        ["Sunday drive", "", "image angle", *(line.replace(" ", "\t") for line in PLAIN), ""],
        [line.replace(".", ",").replace(",jpg", ".jpg") for line in TIMED],
    ],
)
@pytest.mark.parametrize("name", ["data.txt", "train.txt"])
def test_steering_stays_in_degrees(tmp_path, content, name):
    log = read(tmp_path, content, name)
    assert log.steering_unit == rig.DEGREES
    assert log.rows["steering"].tolist() == [0, 11.7, -159.93]
    assert log.names.tolist() == [[f"{row}.jpg", "", ""] for row in range(3)]
    assert np.isnan(log.rows["speed"]).all()
    assert log.damage == []


def test_a_broken_first_row_is_no_title(tmp_path):
    log = read(tmp_path, ["0.jp", *PLAIN], "data.txt")
    assert [damage.place for damage in log.damage] == [f"{log.path}:1"]


def test_the_clock_has_unpadded_milliseconds_and_splits_drives(tmp_path):
    log = read(tmp_path, [*TIMED, "3.jpg 0.0,2018-07-01 18:09:00:50"], "data.txt")
    assert np.diff(log.rows["time"])[0] == pytest.approx(0.049, abs=1e-6)
    assert log.rows["drive"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("last", ["3.jp", "3.jpg ", "3.jpg -", "3.jpg -15", "3.jpg 1.5,2018-0"])
@pytest.mark.parametrize("lines", [PLAIN, TIMED])
def test_a_last_row_cut_short_is_named(tmp_path, lines, last):
    log = read(tmp_path, joined(lines) + last, "data.txt")
    assert len(log.rows) == 3
    assert [damage.place for damage in log.damage] == [f"{log.path}:4"]


def test_text_that_names_no_image_is_not_called_empty(tmp_path):
    with pytest.raises(BcnetError, match="not saved as UTF-8"):
        read(tmp_path, "0.jpg 1.5\n1.jpg 2.5\n".encode("utf-16"), "data.txt")
