"""The renderer against a pinhole camera worked out here, from the simulator's published figures."""

import io
import math

import numpy as np
import pytest
from PIL import Image

from bcnet.practice import TRACK_NAMES
from bcnet.practice.car import Car
from bcnet.practice.renderer import load_renderer
from bcnet.practice.track import Place, load_track
from bcnet.rig import CENTER, LEFT, RIGHT

FOCAL, HORIZON, HEIGHT = 138.6, 60.2, 1.27
LINE_OFFSET = 3.25  # of the middle of the mountain track's edge lines


def frame(track, place, camera=CENTER):
    car = load_track(track).car_at(place)
    return np.array(load_renderer(track).image(car, camera)).astype(int)


def project(right, ahead):
    pitch = math.atan((80 - HORIZON) / FOCAL)
    depth = ahead * math.cos(pitch) + HEIGHT * math.sin(pitch)
    below = HEIGHT * math.cos(pitch) - ahead * math.sin(pitch)
    return 80 + FOCAL * below / depth, 159.5 + FOCAL * right / depth


def yellow_line_column(pixels, row):
    """Of the lake track's right-hand line."""
    red, green, blue = pixels[row].T
    columns = np.flatnonzero((blue < 0.4 * red) & (green < red))
    return columns[columns > 160].mean()


@pytest.mark.parametrize("place", [Place(150, 0, 0), Place(330, 0.7, 0.1), Place(520, -1, -0.15)])
@pytest.mark.parametrize(("camera", "aside"), [(CENTER, 0), (LEFT, -0.815), (RIGHT, 0.815)])
def test_edge_lines_are_where_a_pinhole_camera_sees_them(place, camera, aside):
    track = load_track("mountain")
    car = track.car_at(place)
    pixels = frame("mountain", place, camera)
    contrasts = []
    for metres in range(4, 10):
        for side in (-1, 1):
            shades = []
            for offset in (LINE_OFFSET, LINE_OFFSET - 0.5):
                spot = track.car_at(Place(place.distance + metres, side * offset, 0))
                east, north = spot.x - car.x, spot.y - car.y
                ahead = east * math.cos(car.heading) + north * math.sin(car.heading)
                right = east * math.sin(car.heading) - north * math.cos(car.heading)
                row, column = map(round, project(right - aside, ahead))
                if row < 135 and 0 <= column < 320:
                    shades.append(pixels[row, column].mean())
            if len(shades) == 2:
                contrasts.append(shades[0] / shades[1])
    assert len(contrasts) >= 6
    assert np.mean(np.array(contrasts) > 1.8) > 0.8


def test_side_camera_disparity_grows_from_the_horizon():
    rows = np.arange(72, 100)
    centre, left, right = (
        np.array([yellow_line_column(frame("lake", Place(0, 1.5, 0), camera), row) for row in rows])
        for camera in (CENTER, LEFT, RIGHT)
    )
    for disparity in (left - centre, centre - right):
        slope, intercept = np.polyfit(rows, disparity, 1)
        assert slope == pytest.approx(0.637, abs=0.03)
        assert -intercept / slope == pytest.approx(HORIZON, abs=1)


@pytest.mark.parametrize("track", TRACK_NAMES)
def test_moving_changes_only_the_rows_between_horizon_and_bonnet(track):
    here = load_track(track).car_at(Place(100, 0, 0))
    there = load_track(track).car_at(Place(130, 0, 0))
    there.heading = here.heading
    first, second = (np.array(load_renderer(track).image(car)) for car in (here, there))
    changed = np.flatnonzero((first != second).any(axis=(1, 2)))
    assert changed[0] in (61, 62)  # row 61 is 220 m away, and may show only open country
    assert changed[-1] == 134


def test_the_sky_slides_left_as_the_car_turns_right():
    before, after = (frame("mountain", Place(0, 0, angle))[30:60] for angle in (0, 0.1))
    errors = [np.abs(before[:, 140 + n : 180 + n] - after[:, 140:180]).mean() for n in range(30)]
    assert np.argmin(errors) == pytest.approx(0.1 * FOCAL, abs=1)


def test_a_car_far_from_the_road_sees_grass():
    pixels = np.array(load_renderer("lake").image(Car(5000, -5000, 40)))
    assert (pixels[61:135].argmax(axis=-1) == 1).all()


def test_frames_are_compressed_as_the_simulator_does():
    ours = Image.open(io.BytesIO(load_renderer("lake").jpeg(Car(70, 0, 0))))
    reference = io.BytesIO()
    Image.new("RGB", (8, 8)).save(reference, "JPEG", quality=75)
    assert (ours.size, ours.mode) == ((320, 160), "RGB")
    assert ours.quantization == Image.open(reference).quantization
