import numpy as np
import pytest

from bcnet.evaluation.warp import Warp
from bcnet.practice.renderer import load_renderer
from bcnet.practice.track import Place, load_track
from bcnet.records import read_data
from bcnet.rig import LEFT, RIGHT, SIMULATOR
from tests.support import shared

warp = Warp(SIMULATOR)
ROAD = np.s_[70:125, 60:260]


def rendered(offset, angle):
    car = load_track("lake").car_at(Place(150, offset, angle))
    return np.array(load_renderer("lake").image(car))


def difference(one, other):
    return np.abs(one[ROAD].astype(int) - other[ROAD]).mean()


def test_no_move_changes_no_pixel():
    frame = np.random.default_rng(0).integers(0, 256, (160, 320, 3), dtype=np.uint8)
    np.testing.assert_array_equal(warp(frame, 0, 0), frame[:135])


@pytest.mark.parametrize(("offset", "angle"), [(1, 0), (-1, 0), (0, 0.15), (-0.6, -0.1)])
def test_matches_the_view_rendered_from_there(offset, angle):
    source, truth = rendered(0, 0), rendered(offset, angle)
    errors = {k: difference(warp(source, k * offset, k * angle), truth) for k in (-1, 0, 0.9, 1.1)}
    error = difference(warp(source, offset, angle), truth)
    assert error < min(errors.values())
    assert error < errors[0] / 3


def test_a_sideways_move_leaves_the_sky():
    frame = rendered(0, 0)
    np.testing.assert_array_equal(warp(frame, 1.5, 0)[:60], frame[:60])


@pytest.mark.parametrize("heading", [-1.39, -0.3, 0.3, 1.39])
def test_shows_neither_the_bonnet_nor_a_border(heading):
    frame = np.full((160, 320, 3), (255, 120, 7), np.uint8)
    frame[135:] = 0
    assert (warp(frame, 2, heading) == (255, 120, 7)).all()


def test_turns_real_centre_frames_into_the_side_cameras():
    data = read_data(shared("recordings/track1-validation-lap"))

    def error(share):
        return np.mean(
            [
                difference(warp(data.pixels(row), share * metres, 0), data.pixels(row, camera))
                for row in range(0, len(data), 40)
                for camera, metres in ((LEFT, -0.815), (RIGHT, 0.815))
            ]
        )

    assert error(1) < min(error(0.9), error(1.1))
    assert error(1) < 0.65 * error(0) < 0.65 * error(-1)
