import json

import pytest

from tests.driving.support import play, save_small_model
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
    result = bcnet("eval", *models, "-i", write_recording(tmp_path / "drive", 10))
    heading, first, second, straight = result.stdout.splitlines()[-4:]
    assert "strays" in heading and straight.startswith("always 0")
    assert [first.split()[0], second.split()[0]] == list(map(str, models))
    assert first.split()[1] != second.split()[1]


def test_an_untrained_network_leaves_the_track_both_ways(models, tmp_path):
    flags = "--track", "mountain", "--direction", "both", "--speed", 25, "--json"
    result = bcnet("eval", models[0], *flags, "--video", tmp_path / "v.mp4")
    laps = json.loads(result.stdout)["laps"]
    assert [(lap["direction"], lap["speed"]) for lap in laps] == [("forward", 25), ("reverse", 25)]
    assert max(lap["completion"] for lap in laps) < 0.5
    assert len(play(tmp_path / "v.mp4")[0]) > 10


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
        ((models[1], "--track", "lake", *video), "one model"),
        ((tmp_path / "absent.keras", "--track", "lake"), "absent.keras"),
    ]:
        assert_refused(bcnet("eval", models[0], *arguments), word)
