import numpy as np
import pytest
from PIL import Image

from bcnet.evaluation import evaluate
from bcnet.evaluation.replay import replay
from bcnet.practice.recorder import RecordOptions, record
from bcnet.records import convert, read_data
from bcnet.rig import CENTER, LEFT, RIGHT
from tests.driving.support import constant_pilot, pilot_of
from tests.practice.drivers import follow_asphalt
from tests.support import shared, write_recording


@pytest.fixture(scope="module")
def mountain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mountain")
    record(folder, RecordOptions("mountain", "forward", recoveries=0))
    return read_data(folder)


def straight_drive(folder, rows=20, **settings):
    return write_recording(folder, rows, steering=[0.0] * rows, **settings)


def test_a_driver_who_sees_the_road_never_strays(mountain):
    result = replay(pilot_of(follow_asphalt), mountain)
    assert (result.strays, result.autonomy) == (0, 1)
    assert result.mean_offset < 0.5
    offsets = [abs(moment.offset) for moment in result.worst]
    assert offsets == sorted(offsets, reverse=True) and offsets[0] == result.max_offset
    assert np.diff(sorted(moment.row for moment in result.worst)).min() >= 29


@pytest.mark.parametrize(
    "pilot",
    [constant_pilot(0), pilot_of(lambda frames: -follow_asphalt(frames))],
    ids=["never steering", "mirrored"],
)
def test_bad_drivers_score_badly(mountain, pilot):
    result = replay(pilot, mountain)
    assert result.strays > 10 and result.autonomy < 0


def test_never_steering_fails_a_real_lap():
    result = replay(constant_pilot(0), read_data(shared("recordings/track1-validation-lap")))
    assert result.strays > 20


def test_strays_worked_out_by_hand(tmp_path):
    # Steering 0.2 is a circle of 32.8 m, which is 2 m aside after 11.3 m: in the ninth 1.34 m step.
    result = evaluate(constant_pilot(0.2), straight_drive(tmp_path, 21)).replay
    assert [(moment.row, moment.strayed) for moment in result.worst] == [(8, True), (17, True)]
    assert result.worst[0].frame == "center_2024_01_01_00_00_00_800.jpg"
    assert result.worst[0].offset >= 2
    assert result.autonomy == pytest.approx(1 - 6 * 2 / 2.0)


def test_each_drive_starts_on_the_path_in_recordings_and_shards(tmp_path):
    drives = [straight_drive(tmp_path / str(seed), 7, seed=seed) for seed in (0, 1)]
    convert(drives, tmp_path / "shards")
    for data in (drives, tmp_path / "shards"):
        result = evaluate(constant_pilot(0.2), data).replay
        assert (result.strays, result.frames) == (0, 12)
        assert result.seconds == pytest.approx(1.2)
        np.testing.assert_allclose(result.offsets[:7], result.offsets[7:], atol=1e-4)


def test_a_stop_neither_counts_as_driving_nor_puts_the_car_back(tmp_path):
    stopping = straight_drive(tmp_path / "a", 20, speed=[30] * 5 + [0] * 10 + [30] * 5)
    result = evaluate(constant_pilot(0.2), stopping).replay
    assert (result.strays, result.frames) == (1, 9)
    assert result.seconds == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("steering", "missing", "camera"),
    [(0.2, None, RIGHT), (-0.2, None, LEFT), (0.2, "right", CENTER)],
)
def test_sees_the_nearest_camera_there_is_over_its_own_bonnet(tmp_path, steering, missing, camera):
    straight_drive(tmp_path, 8)
    for name, colour in (("center", "red"), ("left", "lime"), ("right", "blue")):
        for path in tmp_path.glob(f"IMG/{name}_*"):
            Image.new("RGB", (320, 160), colour).save(path)
    for path in tmp_path.glob(f"IMG/{missing}_*"):
        path.unlink()
    views = []
    evaluate(constant_pilot(steering), tmp_path, on_frame=lambda view, *_: views.append(view))
    assert views[0][100, 160].argmax() == CENTER
    assert views[-1][100, 160].argmax() == camera
    assert views[-1][150, 160].argmax() == CENTER


@pytest.mark.parametrize(
    ("settings", "reason"), [({"size": (120, 160)}, "geometry"), ({"speed": 0}, "never moves")]
)
def test_says_why_there_is_no_replay(tmp_path, settings, reason):
    pilot = constant_pilot(0, frame_size=settings.get("size", (160, 320)))
    evaluation = evaluate(pilot, straight_drive(tmp_path, 5, **settings))
    assert evaluation.replay is None and reason in evaluation.describe()


@pytest.mark.parametrize(("field", "reason"), [("speed", "no speed"), ("time", "no clock")])
def test_needs_speed_and_a_clock(tmp_path, field, reason):
    data = read_data(straight_drive(tmp_path, 5))
    data.frames[field] = np.nan
    assert reason in evaluate(constant_pilot(0), data).no_replay_reason
