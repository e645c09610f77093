import json

import pytest

from tests.driving.support import play, save_small_model
from tests.report.support import shows_saliency, text_of
from tests.support import assert_refused, bcnet, write_recording


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("model") / name for name in ("a.keras", "b.keras")]
    for seed, path in enumerate(paths):
        save_small_model(path, seed)
    return paths


def test_scores_a_recording_as_json_and_films_the_replay(models, tmp_path):
    recording = write_recording(tmp_path / "drive", 30, steering=[0.5] * 30)
    result = bcnet("eval", models[0], "-i", recording, "--json", "--video", tmp_path / "v.mp4")
    scores = json.loads(result.stdout)
    assert scores["offline"]["straight_mse"] == 0.25
    assert scores["replay"]["strays"] > 0
    assert (recording / "IMG" / scores["replay"]["worst"][0]["frame"]).exists()
    assert play(tmp_path / "v.mp4")[1] == pytest.approx([n / 10 for n in range(29)], abs=0.002)


def test_compares_models_on_a_recording(models, tmp_path):
    recording, report = write_recording(tmp_path / "drive", 10), tmp_path / "report.html"
    result = bcnet("eval", *models, "-i", recording, "--report", report)
    heading, first, second, straight, wrote = result.stdout.splitlines()[-5:]
    assert wrote == f"Wrote {report}."
    assert "The best of 2 models" in text_of(report) and "Pink marks" in text_of(report)
    assert "strays" in heading and straight.startswith("always 0")
    assert [first.split()[0], second.split()[0]] == list(map(str, models))
    assert first.split()[1] != second.split()[1]


def test_an_untrained_network_leaves_the_track_both_ways(models, tmp_path):
    flags = "--track", "mountain", "--direction", "both", "--speed", 25, "--json"
    files = "--video", tmp_path / "v.mp4", "--saliency", "--report", tmp_path / "report.html"
    result = bcnet("eval", models[0], *flags, *files)
    laps = json.loads(result.stdout)["laps"]
    assert [(lap["direction"], lap["speed"]) for lap in laps] == [("forward", 25), ("reverse", 25)]
    assert max(lap["completion"] for lap in laps) < 0.5
    frames, _ = play(tmp_path / "v.mp4")
    assert len(frames) > 10 and shows_saliency(frames[0])
    assert "Driving reverse" in text_of(tmp_path / "report.html")


def test_mistakes_are_one_line(models, tmp_path):
    unknown_rig = write_recording(tmp_path / "small", 3, size=(120, 160))
    video = "--video", tmp_path / "v.mp4"
    for arguments, word in [
        ((), "either"),
        (("-i", tmp_path, "--track", "lake"), "either"),
        (("-i", tmp_path, "--speed", 10), "--speed goes with --track"),
        (("-i", tmp_path / "absent"), "absent"),
        (("-i", unknown_rig, *video), "no replay"),
        (("--track", "lake", "--laps", 0), "laps"),
        (("--track", "lake", "--saliency"), "add --video"),
        (("--track", "lake", "--report", models[1]), ".html"),
        ((models[1], "--track", "lake", *video), "one model"),
        ((tmp_path / "absent.keras", "--track", "lake"), "absent.keras"),
    ]:
        assert_refused(bcnet("eval", models[0], *arguments), word)
    export = tmp_path / "model.tflite"
    export.touch()
    assert_refused(bcnet("eval", export, "--track", "lake", *video, "--saliency"), "no gradients")
