import io
import re

import pytest

from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from bcnet.report.summary import summarise, write_csv
from tests.report.support import text_of
from tests.support import assert_refused, bcnet, shared, write_recording


def as_csv(path):
    text = io.StringIO()
    write_csv(read_data(path), text)
    return text.getvalue()


def test_every_shared_form_gives_the_expected_table():
    expected = shared("log-forms/expected.csv").read_bytes().decode()
    forms = sorted(shared("log-forms/same").glob("*.csv"))
    assert {form.name: as_csv(form) for form in forms} == {form.name: expected for form in forms}
    assert bcnet("inspect", "--csv", forms[0]).stdout == expected


def test_every_shared_refusal_names_its_cause():
    forms = sorted(shared("log-forms/refused").glob("*.csv"))
    assert forms
    for form in forms:
        with pytest.raises(BcnetError) as refusal:
            read_data(form)
        message = str(refusal.value)
        assert form.name in message
        assert all(word in message.replace(str(form), "") for word in form.stem.split("-"))


def test_a_real_recording():
    summary = summarise(read_data(shared("recordings/track2-stretch")))
    assert summary.images == {"center": 600, "left": 600, "right": 600}
    assert (len(summary.drives), summary.damage) == (1, [])


def test_the_figures_are_the_same_for_recordings_and_their_shards(tmp_path):
    write_recording(tmp_path / "laps/a", 4, steering=[-0.5, 0, 0, 0.25], speed=[0, 10, 20, 30])
    write_recording(tmp_path / "laps/b", 6, seed=1, steering=[0.5] * 6)
    convert(tmp_path / "laps", tmp_path / "shards")
    summary = summarise(read_data(tmp_path / "laps"))
    assert [drive.frames for drive in summary.drives] == [4, 6]
    assert summary.seconds == pytest.approx(0.8, abs=1e-5)
    assert summary.balance == (0.1, 0.2, 0.7)
    assert (summary.speed, summary.parked_frames) == ((0, 30, 24, 30), 1)
    assert summarise(read_data(tmp_path / "shards")) == summary


def test_damage_duplicates_and_unread_logs_are_named_without_tensorflow(tmp_path):
    log = write_recording(tmp_path, 20) / "driving_log.csv"
    (tmp_path / "backup.csv").write_text(log.read_text())
    log.write_text(log.read_text() + "IMG/cen")
    empty, missing = min(tmp_path.glob("IMG/center*")), max(tmp_path.glob("IMG/left*"))
    empty.write_bytes(b"")
    missing.unlink()
    result = bcnet(
        "inspect", tmp_path, "-i", log, "--verbose", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert result.returncode == 0
    assert "numpy" in result.stderr and "tensorflow" not in result.stderr
    for words in ("2 rows, 1 side image", f"{log}:21", empty.name, missing.name, "backup.csv"):
        assert words in result.stdout
    assert re.search(r"Duplicates +19 frames", result.stdout)


def test_csv_keeps_formulas_as_text_and_notes_apart(tmp_path):
    log = write_recording(tmp_path, 1) / "driving_log.csv"
    min(tmp_path.glob("IMG/*")).rename(tmp_path / "IMG/=1+1.jpg")
    log.write_text("=1+1.jpg,-0.0,0.00001,,30.0\nbroken\n")
    result = bcnet("inspect", "--csv", "-i", log)
    assert result.stdout.splitlines()[1:] == ["./=1+1.jpg,,,0,1E-05,,30"]
    assert f"{log}:2" in result.stderr
    log.write_text(result.stdout)
    assert as_csv(log) == result.stdout


def test_mistakes_take_one_line(tmp_path):
    assert_refused(bcnet("inspect"), "no recording")
    assert_refused(bcnet("inspect", tmp_path / "absent"), "absent", "no such file")


def test_help_loads_no_numpy():
    result = bcnet("inspect", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--csv" in result.stdout
    assert "numpy" not in result.stderr


def test_writes_a_report_beside_the_csv_without_tensorflow(tmp_path):
    recording, report = write_recording(tmp_path / "drive", 5), tmp_path / "report.html"
    flags = "--csv", "--report", report, "--verbose"
    result = bcnet("inspect", recording, *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.stdout == as_csv(recording)
    assert "What to do next" in text_of(report)
    assert "matplotlib" in result.stderr and "tensorflow" not in result.stderr


def test_the_reports_path_is_refused_before_the_data_is_read(tmp_path):
    page = tmp_path / "mine.html"
    page.write_text("mine")
    assert_refused(bcnet("inspect", tmp_path / "absent", "--report", page), page, "no bcnet report")
