import numpy as np
import pytest

from bcnet.errors import BcnetError
from tests.logs.support import (
    FIELDS,
    NUMBERS,
    START,
    assert_holds,
    image_names,
    joined,
    measurements,
    read,
    spell,
)

HEADER = ",".join(FIELDS)
PLAIN = spell()
ORDER = [6, 3, 2, 0, 1, 5, 4]
REORDERED_HEADER = ",".join(FIELDS[column] for column in ORDER)
SPELLINGS = {
    "mixed separators": PLAIN[:2] + spell(separator=", ")[2:4] + spell(separator=";")[4:],
    "tabs": spell(separator="\t"),
    "spaces": spell(separator=" "),
    "bars": spell(separator=" | "),
    "sep line": ["sep=;", HEADER.replace(",", ";"), *spell(separator=";", mark=",")],
    "quoted": spell(quote='"', mark=",", folder="C:\\a, b\\"),
    "whole row quoted": [f'"{line}"' for line in [HEADER, *PLAIN]],
    "semicolons in a folder": spell(folder="/a;b/IMG/"),
    "commas in a folder and in numbers": spell(folder="lap 1, 2, wet/", mark=","),
    "spaced commas in a folder and in numbers": spell(folder="/a, b/", mark=",", separator=", "),
    "a folder named like an image": spell(folder="/a.jpg/"),
    "padded decimal commas": spell([[f"{float(x):.11f}" for x in r] for r in NUMBERS], mark=","),
    "unicode minus": [line.replace(",-", ",−") for line in PLAIN],
    "trailing separators": [line + ",," for line in [HEADER, *spell(mark=",")]],
    "index and no header": [f"{row},{line}" for row, line in enumerate(PLAIN)],
    "extra column and no header": [f"{line},7" for line in PLAIN],
    "extra columns": [f"lap,{HEADER},note", *(f"1,{line},wet" for line in spell(mark=","))],
    "reordered decimal commas": [REORDERED_HEADER, *spell(order=ORDER, mark=",")],
    "second header differs": [HEADER, *PLAIN[:3], REORDERED_HEADER, *spell(order=ORDER)[3:]],
    "titles with units": [
        "Centre Image,left_cam,RightPath,Steering Angle,Gas,Brake,Speed (mph)",
        *PLAIN,
    ],
    "title, comments and blanks": ["Speed test", ",,,", *PLAIN[:3], "#" + PLAIN[0], "", *PLAIN[3:]],
    "carriage returns": joined(PLAIN, "\r"),
    "no last line end": "\n".join(PLAIN),
    "byte-order marks of joined files": ["\ufeff" + line for line in PLAIN],
    "shift-jis folder": joined(spell(folder="C:\\表\\IMG\\")).encode("shift-jis"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_read_alike(tmp_path, content):
    log = read(tmp_path, content)
    assert log.damage == []
    assert_holds(log)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("sides", ["", ",,", ",None,None"])
def test_centre_camera_only(tmp_path, sides, mark):
    lines = spell(order=[0, 3, 4, 5, 6], mark=mark)
    log = read(tmp_path, [line.replace(".jpg", ".jpg" + sides) for line in lines])
    assert log.names.tolist() == [[image_names(row / 10)[0], "", ""] for row in range(6)]
    assert measurements(log).tolist() == np.array(NUMBERS, float).tolist()


def test_absent_measurements_are_nan(tmp_path):
    log = read(tmp_path, ["image,angle,throttle", "a.jpg,0.5,", "b.JPG,-0.5,NaN"])
    np.testing.assert_array_equal(measurements(log), [[x] + [np.nan] * 3 for x in (0.5, -0.5)])
    assert np.isnan(log.rows["time"]).all()
    assert log.rows["drive"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ("0,1,0,1,5", "ambiguous"),
        ("NaN,1,0,30", "steering is not a finite number"),
        (",1,0,30", "steering is not a finite number"),
        ("0,1,0,inf", "speed is not a finite number"),
        ("0,#REF!,0,30", "throttle is not a finite number"),
        ("7.5,1,0,30", "steering 7.5 is out of range"),
        ("0,25,1,0", "throttle 25 is out of range"),
        ("0,1", "cut short"),
        ("0.5,1,0,30,7", "8 fields"),
        ("0,1,0,3" + PLAIN[0], "13 fields"),
    ],
)
def test_a_broken_row_is_skipped_and_named(tmp_path, numbers, cause):
    log = read(tmp_path, [*PLAIN[:2], ",".join([*image_names(0.2), numbers]), *PLAIN[3:]])
    assert_holds(log, rows=[0, 1, 3, 4, 5])
    (damage,) = log.damage
    assert damage.place == f"{log.path}:3"
    assert cause in damage.cause


@pytest.mark.parametrize("spelling", [{}, {"mark": ","}, {"mark": ",", "separator": ", "}])
def test_a_last_row_cut_anywhere_gives_no_wrong_value(tmp_path, spelling):
    *whole, last = spell(**spelling)
    for length in range(1, len(last)):
        log = read(tmp_path, joined(whole) + last[:length])
        if length < len(last) - 2:
            assert [damage.place for damage in log.damage] == [f"{log.path}:6"]
        expected = np.array(NUMBERS[: len(log.rows)], float)
        np.testing.assert_allclose(measurements(log), expected, atol=0.001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ([HEADER], "only a header"),
        (["center,left,right,speed", "a.jpg,b.jpg,c.jpg,1"], "no steering column"),
        (["center,steering,steer", "a.jpg,0,1"], "two columns for steering"),
        (spell(order=[0, 1, 2, 4, 5, 6]), "6 of 7 columns"),
        (spell([["0", "1", "0", "9"]] * 40 + [["2.5", "1", "0", "9"]] * 3), ":41: .* degrees"),
        (spell([["-12.5", "1", "0", "9.75"]] * 3, mark=","), "degrees"),
        (spell([["0.1", "0", "1", "5"]] * 3, mark=","), "ambiguous"),
        (PLAIN + ["broken"] * 3, "3 of 9 rows are damaged"),
        (["name,age", "Ann,3"], "not a driving log"),
        (joined([HEADER, *PLAIN], "\r\n").encode("utf-16"), "not saved as UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00", "spreadsheet"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(BcnetError, match=rf"driving_log\.csv.*{cause}"):
        read(tmp_path, content)


def test_names_stay_in_the_image_folder(tmp_path):
    paths = ["../../a.jpg", "..\\a.jpg", "/etc/a.jpg", "C:a.jpg", ".."]
    log = read(tmp_path, [f"{path},0,1,0,30" for path in paths])
    assert log.names[:, 0].tolist() == ["a.jpg"] * 4
    assert len(log.damage) == 1


@pytest.mark.parametrize(
    ("seconds", "drives"),
    [
        ([0, 0.1, 0.2, 0.9, 1, 2.5, 2.6], [0, 0, 0, 0, 0, 1, 1]),
        ([5, 5.1, 0, 0.1], [0, 0, 1, 1]),
        ([0, 2, 4, 6.5, 60, 62], [0, 0, 0, 0, 1, 1]),
    ],
)
def test_drives_follow_the_clock(tmp_path, seconds, drives):
    log = read(tmp_path, [",".join([*image_names(time), "0,1,0,30"]) for time in seconds])
    assert log.rows["drive"].tolist() == drives
    np.testing.assert_allclose(log.rows["time"] - START.timestamp(), seconds, atol=1e-6)


def test_a_log_of_many_blocks_keeps_its_rows_and_line_numbers(tmp_path):
    numbers = NUMBERS * 1000
    lines = [HEADER, *spell(numbers)]
    lines[5001] = "broken"
    log = read(tmp_path, joined(lines, "\r\n"))
    assert_holds(log, numbers, rows=[row for row in range(6000) if row != 5000])
    assert [damage.place for damage in log.damage] == [f"{log.path}:5002"]
