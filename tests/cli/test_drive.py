import contextlib
import io
import re
import signal
import socket
import subprocess
import time

import av
import numpy as np
import pytest
from PIL import Image

from tests.driving.support import exchange, picture, play, save_small_model, simulator, telemetry
from tests.report.support import shows_saliency
from tests.support import assert_refused, bcnet, command_line, environment


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    return path, save_small_model(path)


@contextlib.contextmanager
def running(*arguments):
    with subprocess.Popen(
        command_line("drive", *arguments, "--port", 0),
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process, int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        finally:
            process.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_steers_as_keras_does_and_finishes_the_video(saved, tmp_path, ending):
    path, model = saved
    jpegs = [picture(seed) for seed in range(8)]
    frames = np.array([Image.open(io.BytesIO(jpeg)) for jpeg in jpegs], np.float32)
    with running(path, "--video", tmp_path / "drive.mp4") as (process, port):
        socket.create_connection(("127.0.0.1", port)).close()
        with simulator(port) as connection:
            steering = [float(exchange(connection, telemetry(jpeg))[0]) for jpeg in jpegs]
            process.send_signal(ending)
            output, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (0, "")
    assert "Wrote 8 frames" in output
    np.testing.assert_allclose(steering, np.array(model(frames))[:, 0], atol=1e-6)
    assert np.abs(play(tmp_path / "drive.mp4")[0] - frames).mean() < 15


def test_the_video_shows_saliency_and_survives_a_kill(saved, tmp_path):
    video = tmp_path / "drive.mp4"
    with (
        running(saved[0], "--video", video, "--saliency") as (_, port),
        simulator(port) as connection,
    ):
        for seed in range(1000):
            exchange(connection, telemetry(picture(seed)))
            if video.exists() and video.read_bytes().count(b"moof") > 1:  # a whole fragment
                break
            time.sleep(0.04)
    with av.open(video) as container:
        frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert frame.shape == (160, 320, 3) and shows_saliency(frame)
    assert not shows_saliency(np.array(Image.open(io.BytesIO(picture(0)))) * 0.75)


def test_a_port_in_use_is_one_line(saved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_refused(bcnet("drive", saved[0], "--port", port), port, "in use")


def test_mistakes_are_one_line(saved, tmp_path):
    assert_refused(bcnet("drive", tmp_path / "absent.keras"), "absent.keras")
    export = tmp_path / "model.onnx"
    export.touch()
    assert_refused(bcnet("drive", export, "--saliency"), "add --video")
    assert_refused(bcnet("drive", export, "--saliency", "--video", tmp_path / "v.mp4"), "gradients")
    for flag, value, word in [
        ("--speed", "nan", "speed"),
        ("--port", 70_000, "port"),
        ("--video", tmp_path / "drive.avi", ".mp4"),
        ("--video", saved[0] / "drive.mp4", "cannot be written"),
    ]:
        assert_refused(bcnet("drive", saved[0], "--port", 0, flag, value), word)
