import dataclasses
import json
import sys

import pytest

from bcnet.cli import train as command
from bcnet.errors import BcnetError
from bcnet.report.training import training_page
from bcnet.report.verdict import BAD, WARNING
from tests.report.support import rows, text_of, words
from tests.support import write_recording


def test_shows_the_network_the_settings_the_speed_and_the_data(result, tmp_path):
    page = training_page(result)
    assert "by 60%" in page.verdict.headline
    assert ["convolution_1", "Conv2D", "10 × 40 × 16", "784"] in rows(page, "Network")
    text = words(page, tmp_path)
    for phrase in ("1,234 images/s", "1.50 GB", "smoothing 0.3", "b/driving_log.csv", "Frames 8"):
        assert phrase in text


@pytest.mark.parametrize(
    ("losses", "level", "advice"),
    [
        ([0.26, 0.25, 0.25], BAD, "Record more laps"),
        ([0.2, 0.1, 0.15], WARNING, "-n 2,"),
        ([0.24, 0.2, 0.1], WARNING, "-n 6."),
    ],
)
def test_advice_follows_the_validation_loss(result, losses, level, advice):
    history = result.history | {"val_loss": losses}
    verdict = training_page(dataclasses.replace(result, history=history)).verdict
    assert verdict.level == level and advice in verdict.next_steps[0]


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["bcnet-train", *map(str, arguments), "--quiet"])
    command._train(command.make_parser().read())


def test_the_command_reports_on_a_run_with_no_validation(tmp_path, monkeypatch):
    drive, report = write_recording(tmp_path / "drive", 4, size=(48, 64)), tmp_path / "r.html"
    flags = "--model", "compact", "-n", 1, "--validation-share", 0, "--batch-size", 8
    run(monkeypatch, "-i", drive, "-o", tmp_path / "m.keras", *flags, "--report", report)
    assert "nothing has tested it" in text_of(report)


def test_only_the_chief_touches_the_report(result, tmp_path, monkeypatch):
    cluster = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}
    task = {"type": "worker", "index": 1}
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": task}))
    follower = dataclasses.replace(result, is_chief=False)
    monkeypatch.setattr("bcnet.training.job.train", lambda *_, **__: follower)
    run(monkeypatch, "-i", "drive", "--report", tmp_path / "reports" / "r.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flag", "path", "cause"),
    [
        ("-o", "model.txt", "must end in .keras"),
        ("-o", "file/model.keras", "cannot be written"),
        ("-b", "absent.keras", "no such model"),
        ("--validation", "absent", "no such file"),
        ("--report", "report.json", "must end in .html"),
    ],
)
def test_a_bad_path_is_refused_before_the_track_is_recorded(
    tmp_path, monkeypatch, flag, path, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    monkeypatch.setattr(
        "bcnet.practice.default.default_recording", lambda **_: pytest.fail("it recorded")
    )
    with pytest.raises(BcnetError, match=cause):
        run(monkeypatch, flag, path)
